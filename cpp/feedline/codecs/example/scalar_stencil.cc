#include "feedline/codecs/example/scalar_stencil.h"

#include <string>

namespace feedline {

ScalarStencil::ScalarStencil(std::string_view key, uint8_t kind_tag)
    : header_size_(key.size() + 10), is_long_(header_size_ + sizeof(uint64_t) > kHalf) {
  const bool is_varint = kind_tag == kInt64Tag;
  for (size_t i = 1; i <= kSizes; ++i) {
    const size_t size = is_varint ? i : sizeof(float);
    const uint64_t prefix = list_prefix(kind_tag, size);
    std::string bits = {'\n', static_cast<char>(header_size_ + size - 2), '\n',
                        static_cast<char>(key.size())};
    bits.append(key).append(reinterpret_cast<const char*>(&prefix), 6);
    std::string mask(header_size_, '\xff');
    if (is_varint) {
      bits.append(size - 1, '\x80');
      mask.append(size, '\x80');
    }
    bits.resize(kWidth);
    mask.resize(kWidth);
    for (size_t half = 0; half < halves_.size(); ++half) {
      Pattern& pattern = halves_[half][(header_size_ + i - 2) % kSizes];
      std::memcpy(&pattern.mask, &mask[half * kHalf], kHalf);
      std::memcpy(&pattern.bits, &bits[half * kHalf], kHalf);
    }
  }
}

}  // namespace feedline
