// The structs of the Arrow C data interface, which any Arrow library can hand over without being
// linked to. Their layout is fixed by its specification.
#pragma once

#include <cstdint>
#include <utility>

namespace feedline {

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;  // -1 if unknown
  int64_t offset;      // of the first row in every buffer of this array
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

// Owns one of the structs above, and releases it once.
template <class Struct>
class ArrowOwned {
 public:
  ArrowOwned() = default;
  // Takes `other` over, and marks it as released.
  explicit ArrowOwned(Struct& other) : held_(other) { other.release = nullptr; }
  ArrowOwned(ArrowOwned&& other) noexcept : ArrowOwned(other.held_) {}
  ArrowOwned& operator=(ArrowOwned other) noexcept {
    std::swap(held_, other.held_);
    return *this;
  }
  ~ArrowOwned() {
    if (held_.release != nullptr) held_.release(&held_);
  }

  explicit operator bool() const { return held_.release != nullptr; }
  Struct* get() { return &held_; }
  const Struct* get() const { return &held_; }

 private:
  Struct held_ = {};
};

}  // namespace feedline
