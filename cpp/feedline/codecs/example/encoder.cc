#include "feedline/codecs/example/encoder.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "feedline/codecs/example/rounding.h"
#include "feedline/codecs/example/varints.h"

namespace feedline {
namespace {

constexpr size_t kLongestHeader = 11;  // a tag and a length

// The bytes that a length-delimited field with `size` bytes of content takes.
size_t field_size(size_t size) { return 1 + varint_size(size) + size; }

void append_header(std::string& out, int field, size_t size) {
  std::array<char, kLongestHeader> header = {static_cast<char>(field << 3 | 2)};
  out.append(header.data(), write_varint(&header[1], size));
}

// All of a map's entry but the `size` bytes of its value.
void append_entry_start(std::string& out, std::string_view key, size_t size) {
  append_header(out, 1, field_size(key.size()) + field_size(size));
  append_header(out, 1, key.size());
  out += key;
  append_header(out, 2, size);
}

template <class T>
void write_floats(std::span<const T> values, char* to) {
  for (const T value : values) {
    if constexpr (std::is_same_v<T, Half>) {
      store(to, value.to_float());
    } else {
      const auto narrow = static_cast<float>(value);
      if (std::isinf(narrow) && !std::isinf(value)) reject("a value is too large for float32");
      if constexpr (std::is_same_v<T, double>) {
        if (std::fabs(value) > 0x1p24 && float32_loses_units(value)) {
          reject("an Example's floats are float32, which would make ", double{narrow}, " of ",
                 value, "; write an ID or a time as an integer, or round it with numpy.float32");
        }
      }
      store(to, narrow);
    }
    to += sizeof(float);
  }
}

template <class T>
char* write_integers(std::span<const T> values, char* to) {
  if constexpr (std::is_same_v<T, uint64_t>) {
    for (const T value : values) {
      if (value > INT64_MAX) reject(value, " is too large for int64");
    }
  }
  if constexpr (std::is_same_v<T, int64_t>) return encode_varints(values, to);
  std::array<int64_t, 256> wide;
  for (size_t at = 0; at < values.size(); at += wide.size()) {
    const size_t count = std::min(wide.size(), values.size() - at);
    std::copy_n(&values[at], count, wide.data());
    to = encode_varints({wide.data(), count}, to);
  }
  return to;
}

}  // namespace

std::string_view ExampleEncoder::encode(const Value& features) {
  if (features.get<Dict>() == nullptr) reject("expected a dict of features, got ", features);
  entries_.assign(kLongestHeader, '\0');  // the outer header goes here once its length is known
  add_all(features, "");
  std::string header;
  append_header(header, 1, entries_.size() - kLongestHeader);
  const size_t start = kLongestHeader - header.size();
  header.copy(&entries_[start], header.size());
  return std::string_view(entries_).substr(start);
}

std::string_view ExampleEncoder::encode_sequence(const Value& context, const Dict& lists) {
  std::string entries;
  for (size_t i = 0; i < lists.items.size(); ++i) {
    std::string steps;
    for (const Value& step : *lists.items[i].children()) {
      const Array array = step.as_array();
      encode_list(array);
      append_header(steps, 1, feature_size(array.dtype()));
      append_feature(steps, array.dtype());
    }
    append_entry_start(entries, (*lists.keys)[i], steps.size());
    entries += steps;
  }
  // The context has the field number of an Example's features.
  const size_t start = encode(context).data() - entries_.data();
  append_header(entries_, 2, entries.size());
  entries_ += entries;
  return std::string_view(entries_).substr(start);
}

void ExampleEncoder::add_all(const Value& features, const std::string& prefix) {
  const std::vector<Value>& children = *features.children();
  for (size_t i = 0; i < children.size(); ++i) {
    const std::string key = prefix + features.child_name(i);
    if (children[i].get<Dict>() != nullptr) {
      add_all(children[i], key + "/");
    } else {
      under_key(key, [&] { add(key, children[i]); });
    }
  }
}

// Leaves in `list_` the fields of a bytes list, or the packed numbers.
void ExampleEncoder::encode_list(const Array& array) {
  list_.clear();
  if (array.dtype() == DType::kString) {
    for (const Bytes& item : array.items<Bytes>()) {
      append_header(list_, 1, item.size());
      list_ += item.view();
    }
    return;
  }
  list_.resize(array.size() * (is_float(array.dtype()) ? 4 : 10));
  visit_numeric(array.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      list_.resize(write_integers<T>(array.items<T>(), list_.data()) - list_.data());
    } else {
      write_floats<T>(array.items<T>(), list_.data());
    }
  });
}

void ExampleEncoder::add(std::string_view key, const Value& value) {
  if (value.get<Array>() == nullptr && value.get<Bytes>() == nullptr) {
    reject("a feature holds a flat list of numbers or strings, not ", value);
  }
  const Array array = value.as_array();
  encode_list(array);
  const size_t size = feature_size(array.dtype());
  append_entry_start(entries_, key, size);
  append_feature(entries_, array.dtype());
}

// These two are about the Feature whose values are in `list_`.
size_t ExampleEncoder::feature_size(DType dtype) const {
  if (dtype == DType::kFloat64 && list_.empty()) return 0;
  const bool packed = dtype != DType::kString && !list_.empty();
  return field_size(packed ? field_size(list_.size()) : list_.size());
}

void ExampleEncoder::append_feature(std::string& out, DType dtype) const {
  if (feature_size(dtype) == 0) return;
  const int kind = dtype == DType::kString ? 1 : is_float(dtype) ? 2 : 3;
  const bool packed = dtype != DType::kString && !list_.empty();
  append_header(out, kind, packed ? field_size(list_.size()) : list_.size());
  if (packed) append_header(out, 1, list_.size());
  out += list_;
}

}  // namespace feedline
