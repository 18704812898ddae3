// An immutable string of bytes, and reading numbers out of one.
#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "feedline/memory/buffer.h"

namespace feedline {

// A view that keeps its buffer alive. Copies share the bytes.
class Bytes {
 public:
  // What the bytes stand for. Only the host language tells text from binary.
  enum class Kind : uint8_t {
    kBinary,
    kText,    // in UTF-8
    kObject,  // see value/objects.h
  };

  Bytes() = default;
  explicit Bytes(Buffer whole)
      : data_(whole.data()), size_(whole.size()), owner_(std::move(whole)) {}
  // `part` must lie inside `owner`.
  Bytes(Buffer owner, std::string_view part)
      : data_(part.data()), size_(part.size()), owner_(std::move(owner)) {}
  static Bytes copy_of(std::string_view bytes) { return Bytes(Buffer::copy_of(bytes)); }

  std::string_view view() const { return {data_, size()}; }
  const char* data() const { return data_; }
  size_t size() const { return size_ & kSizeMask; }
  const Buffer& owner() const { return owner_; }
  Kind kind() const { return static_cast<Kind>(size_ >> kKindShift); }

  // These make the same bytes another kind. They check nothing.
  void set_kind(Kind kind) { size_ = size() | uint64_t{static_cast<uint8_t>(kind)} << kKindShift; }
  Bytes as(Kind kind) && {
    set_kind(kind);
    return std::move(*this);
  }
  // The same in a buffer of its own.
  Bytes copy() const { return copy_of(view()).as(kind()); }

  // The size and the kind in one word, to write ahead of the bytes, and the way back.
  uint64_t header() const { return size_; }
  static size_t size_in(uint64_t header) { return header & kSizeMask; }
  static Kind kind_in(uint64_t header) { return static_cast<Kind>(header >> kKindShift); }

 private:
  static constexpr int kKindShift = 62;
  static constexpr uint64_t kSizeMask = (uint64_t{1} << kKindShift) - 1;

  const char* data_ = nullptr;
  uint64_t size_ = 0;  // with the kind in its top bits
  Buffer owner_;
};

static_assert(std::endian::native == std::endian::little, "the formats are little-endian");

// Little-endian, at any alignment.
template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace feedline
