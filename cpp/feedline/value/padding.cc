#include "feedline/value/padding.h"

#include <algorithm>
#include <cstring>

#include "feedline/value/cast.h"
#include "feedline/value/utf8.h"

namespace feedline {
namespace {

Array as_padding(const Array& number, DType dtype) {
  try {
    return exact_cast(number, dtype);
  } catch (const Error&) {
    reject("pad_value does not fit in ", dtype, "; give it as a dict, with a number for each key");
  }
}

}  // namespace

void match_empty_strings(const Array& padded) {
  if (!holds_text(padded)) return;
  for (Bytes& string : padded.items<Bytes>()) {
    if (string.size() == 0) string.set_kind(Bytes::Kind::kText);
  }
}

bool lies_under(std::string_view path, std::string_view outer) {
  return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '/');
}

void PadValues::fill(std::string_view key, const Array& array) const {
  if (array.dtype() == DType::kString || array.size() == 0) return;
  const Array* number = others ? &*others : nullptr;
  size_t longest = 0;
  for (const auto& [path, own] : by_key) {
    if (path.size() < longest || !lies_under(key, path)) continue;
    number = &own;
    longest = path.size();
  }
  const size_t total = array.nbytes();
  if (number == nullptr) return void(std::memset(array.data(), 0, total));
  const Array first = as_padding(*number, array.dtype());
  std::memcpy(array.data(), first.data(), first.nbytes());
  for (size_t done = first.nbytes(); done < total; done *= 2) {
    std::memcpy(array.data() + done, array.data(), std::min(done, total - done));
  }
}

bool PadValues::names(std::string_view key) const {
  return std::ranges::any_of(by_key, [key](const auto& one) { return lies_under(key, one.first); });
}

void PadValues::check_keys(const Value& element) const {
  for (const auto& [key, number] : by_key) {
    try {
      element.at(key);
    } catch (Error& error) {
      error.reason = concat("in pad_value, ", error.reason);
      throw;
    }
  }
}

int64_t length_of(const Value& value) {
  const auto* array = value.get<Array>();
  if (array != nullptr && array->rank() > 0) return array->shape()[0];
  if (array == nullptr || !is_integer(array->dtype())) {
    reject("expected a sequence or its length, got ", value);
  }
  const int64_t length = *exact_cast(*array, DType::kInt64).data<int64_t>();
  if (length < 0) reject("expected a length, got ", length);
  return length;
}

}  // namespace feedline
