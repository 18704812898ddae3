// Shared ownership of a block of memory, in one pointer.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <utility>

#include "feedline/memory/block_cache.h"

namespace feedline {

// Whoever allocates a buffer fills it before sharing it; after that nobody writes to it.
class Buffer {
 public:
  static constexpr size_t kAnnexBytes = 64;

  Buffer() = default;
  // `size` uninitialised bytes.
  explicit Buffer(size_t size) : header_(new (allocate_block(kBlockHeader + size)) Header(size)) {}
  // The same, but unless it is tiny it has an `annex` too.
  static Buffer for_record(size_t size) {
    if (size < kSmallestWithAnnex) return Buffer(size);
    char* block = static_cast<char*>(allocate_block(kAnnexBytes + kBlockHeader + size));
    Buffer buffer;
    buffer.header_ = new (block + kAnnexBytes) Header(size);
    buffer.header_->has_annex = true;
    return buffer;
  }
  // `count` empty `Bytes`, which are destroyed with the buffer.
  static Buffer of_strings(size_t count);
  static Buffer copy_of(std::string_view bytes);

  Buffer(const Buffer& other) noexcept : header_(other.header_) {
    if (header_ != nullptr) header_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    if (header_ == nullptr) return;
    if (unique() || header_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

  // A copy, which is cheaper since no other thread can be using this object.
  Buffer share() {
    if (header_ == nullptr || !unique()) return *this;
    header_->owners.store(2, std::memory_order_relaxed);
    Buffer copy;
    copy.header_ = header_;
    return copy;
  }

  // Makes `count` copies with a single atomic operation. `take` must move each away, and not throw.
  template <class Take>
  void share_out(size_t count, const Take& take) const {
    header_->owners.fetch_add(count, std::memory_order_relaxed);
    for (size_t i = 0; i < count; ++i) {
      Buffer copy;
      copy.header_ = header_;
      take(i, std::move(copy));
    }
  }

  explicit operator bool() const { return header_ != nullptr; }
  char* data() const { return header_ == nullptr ? nullptr : reinterpret_cast<char*>(header_ + 1); }
  size_t size() const { return header_ == nullptr ? 0 : header_->size; }
  std::string_view view() const { return {data(), size()}; }
  bool unique() const { return header_->owners.load(std::memory_order_acquire) == 1; }

  // Room beside the bytes for the record's handle, which saves a block and a cache miss; or null.
  void* annex() const {
    return header_ != nullptr && header_->has_annex ? reinterpret_cast<char*>(header_) - kAnnexBytes
                                                    : nullptr;
  }

  // Starts loading the buffer's first bytes into the cache, without waiting for its size.
  void prefetch() const {
    for (size_t line = 0; header_ != nullptr && line < 4; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(header_) + line * 64);
    }
  }

 private:
  // Nothing counts an annex once its handle has left, so it must be a small part of the block.
  static constexpr size_t kSmallestWithAnnex = 8 * kAnnexBytes;

  struct Header {
    explicit Header(size_t size) : size(size) {}
    std::atomic<uint32_t> owners = 1;
    bool holds_strings = false;
    bool has_annex = false;
    size_t size;
  };
  static_assert(sizeof(Header) == kBlockHeader);

  void destroy() noexcept;

  Header* header_ = nullptr;
};

}  // namespace feedline
