// From strings and integers to the numbers of categories.
#include <array>
#include <charconv>

#include "feedline/ops/features/features.h"
#include "feedline/ops/features/itemwise.h"
#include "feedline/ops/features/murmur.h"

namespace feedline {
namespace {

// Calls `visit(index, text)` for each item.
template <class Visit>
void for_each_text(const Array& array, const Visit& visit) {
  if (array.dtype() == DType::kString) {
    for (size_t i = 0; const Bytes& string : array.items<Bytes>()) visit(i++, string.view());
    return;
  }
  if (!is_integer(array.dtype()) && array.size() > 0) {
    reject("expected strings or integers, got ", array.dtype(),
           is_float(array.dtype()) ? "; whole numbers with gaps are read as floats, unless they "
                                     "have a default or the type 'text'"
                                   : "");
  }
  visit_numeric(array.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      std::array<char, 24> digits;
      for (size_t i = 0; const T number : array.items<T>())
        visit(i++, {digits.data(),
                    std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
    }
  });
}

// The remainder by multiplying, which is several times as fast as dividing.
class Remainder32 {
 public:
  explicit Remainder32(uint64_t divisor) : divisor_(divisor), inverse_(UINT64_MAX / divisor + 1) {}

  uint64_t of(uint32_t number) const {
    return divisor_ > UINT32_MAX ? number : scale_below(inverse_ * number, divisor_);
  }

 private:
  uint64_t divisor_;
  uint64_t inverse_;
};

}  // namespace

OpPtr make_hash(uint64_t buckets, uint32_t seed) {
  return make_itemwise_op([remainder = Remainder32(buckets), seed](const Array& array) {
    Array result(DType::kInt64, array.shape());
    auto* to = result.data<uint64_t>();
    for_each_text(
        array, [&](size_t i, std::string_view text) { to[i] = remainder.of(murmur3(text, seed)); });
    return result;
  });
}

OpPtr make_lookup(std::shared_ptr<const Vocabulary> vocabulary, std::optional<int64_t> fallback) {
  return make_itemwise_op([vocabulary = std::move(vocabulary), fallback](const Array& array) {
    Array result(DType::kInt64, array.shape());
    auto* to = result.data<int64_t>();
    for_each_text(array,
                  [&](size_t i, std::string_view word) { to[i] = vocabulary->begin_search(word); });
    for_each_text(array, [&](size_t i, std::string_view word) {
      const std::optional<int64_t> found = vocabulary->find(word, static_cast<uint32_t>(to[i]));
      if (!found && !fallback)
        reject(quote(word.substr(0, 80)), " is not in the vocabulary; pass a default for such");
      to[i] = found ? *found : *fallback;
    });
    return result;
  });
}

}  // namespace feedline
