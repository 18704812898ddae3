// The one encoding that writers choose for an Example, of the many that protobuf allows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "feedline/codecs/example/varints.h"
#include "feedline/memory/bytes.h"

namespace feedline {

// Writers encode a map entry with a single `value` of `size` bytes in one way:
//   tag length  tag length key  tag length  kind length  tag size  value
// The six bytes between the key and the value, as a little-endian word:
constexpr uint64_t list_prefix(uint8_t kind_tag, uint64_t size) {
  return (0x00'0a'02'00'04'12 | uint64_t{kind_tag} << 16) + size * 0x01'00'01'00'01'00;
}
inline constexpr uint8_t kBytesTag = 0x0a;
inline constexpr uint8_t kFloatTag = 0x12;
inline constexpr uint8_t kInt64Tag = 0x1a;

// A map entry of under 128 bytes, taken to be encoded in that way.
struct ShortEntry {
  // False unless one may start at `at`. If so, 8 bytes can be read from the start of its key.
  bool read(const char* at, const char* map_end) {
    if (map_end - at < 12) return false;
    const auto head = load<uint32_t>(at);  // the tag and length of the entry, and of its key
    const size_t size = (head >> 8 & 0xff) + 2;
    const size_t key_size = head >> 24;
    if ((head & 0x80ff80ff) != 0x000a000a || key_size == 0 || size <= key_size + 10 ||
        size > static_cast<size_t>(map_end - at))
      return false;
    key = {at + 4, key_size};
    value = {at + key_size + 10, size - key_size - 10};
    return true;
  }

  // Whether it has the usual encoding, with a list of this kind.
  bool holds(uint8_t kind_tag) const {
    return load<uint64_t>(value.data() - 8) >> 16 == list_prefix(kind_tag, value.size());
  }

  const char* end() const { return value.data() + value.size(); }

  std::string_view key;
  std::string_view value;
};

// Whether the `size` bytes in `word`, from 1 to 8, are exactly one varint.
inline bool is_lone_varint(uint64_t word, size_t size) {
  return (word & kHighBits) == (kHighBits >> 8 >> (64 - 8 * size));
}

// Empty unless the record is a single map whose length takes two bytes: from 128 bytes to 16 KiB.
inline std::string_view only_map_of(std::string_view record) {
  if (record.size() < 3) return {};
  const size_t size = record.size() - 3;
  const std::array head = {'\n', static_cast<char>(size | 0x80), static_cast<char>(size >> 7)};
  const bool is_one = size < 1 << 14 && record.starts_with({head.data(), head.size()});
  return is_one ? record.substr(3) : std::string_view();
}

}  // namespace feedline
