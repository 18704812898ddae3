#include "feedline/formats/parquet/thrift.h"

#include "feedline/base/error.h"

namespace feedline {
namespace {

constexpr int kDeepestThrift = 32;

[[noreturn]] void refuse_thrift(const char* reason) { fail(Code::kDataLoss, reason); }

}  // namespace

int64_t ThriftReader::integer() {
  if (type_ < Type::kInt16 || type_ > Type::kInt64) refuse_thrift("a number has another type");
  return signed_varint();
}

void ThriftReader::skip() {
  switch (type_) {
    case Type::kTrue:
    case Type::kFalse:
      return;
    case Type::kByte:
      return advance(1);
    case Type::kInt16:
    case Type::kInt32:
    case Type::kInt64:
      varint();
      return;
    case Type::kDouble:
      return advance(8);
    case Type::kUuid:
      return advance(16);
    case Type::kBinary:
      return advance(varint());
    case Type::kSet:
      type_ = Type::kList;
      [[fallthrough]];
    case Type::kList:
      return items([this] { skip(); });
    case Type::kMap:
      return skip_map();
    case Type::kStruct:
      return fields([this](int64_t /*id*/) { skip(); });
    default:
      refuse_thrift("a value has no known type");
  }
}

// A field's bool lies in its header, but an item's takes a byte.
ThriftReader::Type ThriftReader::item_type(int bits) {
  const auto type = static_cast<Type>(bits);
  return type == Type::kTrue || type == Type::kFalse ? Type::kByte : type;
}

void ThriftReader::enter(Type expected) {
  if (type_ != expected) refuse_thrift("a struct or a list has another type");
  if (++depth_ > kDeepestThrift) refuse_thrift("its values nest too deep");
}

bool ThriftReader::next_field(int64_t& id) {
  const uint8_t header = byte();
  type_ = static_cast<Type>(header & 15);
  if (type_ == Type::kStop) return false;
  id = header >> 4 != 0 ? id + (header >> 4) : static_cast<int16_t>(signed_varint());
  return true;
}

ThriftReader::ListHeader ThriftReader::list_header() {
  const uint8_t header = byte();
  const uint64_t count = header >> 4;
  return {count == 15 ? varint() : count, item_type(header & 15)};
}

void ThriftReader::skip_map() {
  enter(Type::kMap);
  const uint64_t count = varint();
  const uint8_t types = count > 0 ? byte() : 0;
  for (uint64_t i = 0; i < count; ++i) {
    for (const int bits : {types >> 4, types & 15}) {
      type_ = item_type(bits);
      skip();
    }
  }
  --depth_;
}

void ThriftReader::advance(uint64_t count) {
  if (count > bytes_.size() - position_) refuse_thrift("it ends inside a value");
  position_ += count;
}

uint8_t ThriftReader::byte() {
  advance(1);
  return bytes_[position_ - 1];
}

uint64_t ThriftReader::varint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t next = byte();
    value |= static_cast<uint64_t>(next & 0x7f) << shift;
    if (next < 0x80) return value;
  }
  refuse_thrift("a number is too long");
}

int64_t ThriftReader::signed_varint() {
  const uint64_t folded = varint();
  return static_cast<int64_t>(folded >> 1) ^ -static_cast<int64_t>(folded & 1);
}

}  // namespace feedline
