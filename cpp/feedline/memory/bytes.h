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
  Bytes() = default;
  explicit Bytes(Buffer whole) : view_(whole.view()), owner_(std::move(whole)) {}
  // `part` must lie inside `owner`.
  Bytes(Buffer owner, std::string_view part) : view_(part), owner_(std::move(owner)) {}
  static Bytes copy_of(std::string_view bytes) { return Bytes(Buffer::copy_of(bytes)); }

  std::string_view view() const { return view_; }
  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  const Buffer& owner() const { return owner_; }

 private:
  std::string_view view_;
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
