// The protocol-buffer wire format. It accepts and rejects the same bytes as protobuf does.
#pragma once

#include <cstdint>
#include <string_view>

#include "feedline/base/error.h"

namespace feedline {

enum class WireType : uint8_t { kVarint, kFixed64, kLength, kGroupStart, kGroupEnd, kFixed32 };

struct Field {
  bool is(uint32_t wanted, WireType wanted_type = WireType::kLength) const {
    return number == wanted && type == wanted_type;
  }

  uint32_t number = 0;
  WireType type = WireType::kVarint;
  std::string_view bytes;  // of the value, without its tag or length
};

[[noreturn]] void refuse_message(std::string_view why);

// Reads a varint, and moves `at` past it.
inline uint64_t read_varint(const char*& at, const char* end) {
  uint64_t value = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    if (at == end) refuse_message("it ends inside a number");
    const auto byte = static_cast<uint8_t>(*at++);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  refuse_message("a number runs on for more than 10 bytes");
}

// The value of a varint field.
inline uint64_t number_in(const Field& field) {
  const char* at = field.bytes.data();
  return read_varint(at, at + field.bytes.size());
}

// Walks the fields of one message. Its views point into the message.
class FieldReader {
 public:
  explicit FieldReader(std::string_view message)
      : at_(message.data()), end_(message.data() + message.size()) {}

  // False at the end of the message.
  bool next(Field& field) {
    if (at_ == end_) return false;
    const auto tag = static_cast<uint8_t>(*at_);
    if ((tag & 0x87) == 2 && tag > 7) {  // nearly all: a low field number, and a length
      ++at_;
      field = {static_cast<uint32_t>(tag >> 3), WireType::kLength, take(read_varint(at_, end_))};
    } else {
      read_any(field, 0);
      if (field.type == WireType::kGroupEnd) refuse_message("a group ends that never began");
    }
    return true;
  }

  // Where the next field starts.
  const char* position() const { return at_; }

 private:
  std::string_view take(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - at_)) refuse_message("a field runs past its end");
    at_ += size;
    return {at_ - size, size};
  }

  void read_any(Field& field, int depth);
  void skip_group(uint32_t number, int depth);

  const char* at_;
  const char* end_;
};

// Calls `visit(bytes)` for each length-delimited field `number`, and passes over all others.
template <class Visit>
void for_each_field(std::string_view message, uint32_t number, Visit&& visit) {
  FieldReader reader(message);
  for (Field field; reader.next(field);) {
    if (field.is(number)) visit(field.bytes);
  }
}

// Rejects a string field that is not UTF-8.
void check_utf8(std::string_view text);

}  // namespace feedline
