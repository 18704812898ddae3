// Thrift's compact protocol, in which Parquet writes its footer and the headers of its pages.
#pragma once

#include <cstdint>
#include <string_view>

namespace feedline {

// Walks over values without keeping them. Bytes that are no such value are thrown as kDataLoss.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : bytes_(bytes) {}

  size_t position() const { return position_; }

  // Each of these takes the value that comes next, and throws if it has another type.
  int64_t integer();
  void skip();

  // A struct. `take(id)` must take the value of each field.
  template <class Take>
  void fields(const Take& take) {
    enter(Type::kStruct);
    for (int64_t id = 0; next_field(id);) take(id);
    --depth_;
  }

  // A list. `take()` must take each item.
  template <class Take>
  void items(const Take& take) {
    enter(Type::kList);
    const auto [count, type] = list_header();
    for (uint64_t i = 0; i < count; ++i) {
      type_ = type;
      take();
    }
    --depth_;
  }

 private:
  enum class Type : uint8_t {
    kStop,
    kTrue,
    kFalse,
    kByte,
    kInt16,
    kInt32,
    kInt64,
    kDouble,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct,
    kUuid,
  };
  struct ListHeader {
    uint64_t count;
    Type type;
  };

  static Type item_type(int bits);
  void enter(Type expected);
  bool next_field(int64_t& id);
  ListHeader list_header();
  void skip_map();
  void advance(uint64_t count);
  uint8_t byte();
  uint64_t varint();
  int64_t signed_varint();

  std::string_view bytes_;
  size_t position_ = 0;
  Type type_ = Type::kStruct;  // of the next value
  int depth_ = 0;
};

}  // namespace feedline
