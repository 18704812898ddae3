#include "feedline/codecs/example/wire.h"

#include <bit>

namespace feedline {

void refuse_message(std::string_view why) {
  reject("the data is not a valid protocol buffer of the expected type: ", why);
}

void FieldReader::read_any(Field& field, int depth) {
  const char* start = at_;
  const uint64_t tag = read_varint(at_, end_);
  if (at_ - start > 5 || tag > UINT32_MAX || tag < 8 || (tag & 7) > 5) {
    refuse_message("a field has an impossible tag");
  }
  field = {static_cast<uint32_t>(tag >> 3), static_cast<WireType>(tag & 7), {}};
  start = at_;
  switch (field.type) {
    case WireType::kVarint:
      read_varint(at_, end_);
      field.bytes = {start, at_};
      break;
    case WireType::kFixed64:
      field.bytes = take(8);
      break;
    case WireType::kFixed32:
      field.bytes = take(4);
      break;
    case WireType::kLength:
      field.bytes = take(read_varint(at_, end_));
      break;
    case WireType::kGroupStart:
      skip_group(field.number, depth + 1);
      break;
    case WireType::kGroupEnd:
      break;
  }
}

void FieldReader::skip_group(uint32_t number, int depth) {
  constexpr int kMaxDepth = 100;
  if (depth > kMaxDepth) refuse_message("groups nest more than 100 deep");
  Field field;
  do {
    read_any(field, depth);
  } while (field.type != WireType::kGroupEnd);
  if (field.number != number) refuse_message("a group ends that never began");
}

void check_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead < 0x80) continue;
    const int length = std::countl_one(lead);
    bool valid = length >= 2 && length <= 4 && at + length - 1 <= text.size();
    uint32_t point = lead & (0x7f >> length);
    for (int i = 1; valid && i < length; ++i, ++at) {
      valid = (text[at] & 0xc0) == 0x80;
      point = point << 6 | (text[at] & 0x3f);
    }
    const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    if (!valid || point < least || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) {
      refuse_message("binary data stands where a key should");
    }
  }
}

}  // namespace feedline
