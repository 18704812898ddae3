#include "feedline/memory/buffer.h"

#include <algorithm>
#include <memory>
#include <span>

#include "feedline/memory/bytes.h"

namespace feedline {

Buffer Buffer::of_strings(size_t count) {
  Buffer buffer(count * sizeof(Bytes));
  std::uninitialized_default_construct_n(reinterpret_cast<Bytes*>(buffer.data()), count);
  buffer.header_->holds_strings = true;
  return buffer;
}

Buffer Buffer::copy_of(std::string_view bytes) {
  Buffer buffer(bytes.size());
  std::copy(bytes.begin(), bytes.end(), buffer.data());
  return buffer;
}

void Buffer::destroy() noexcept {
  if (header_->holds_strings) {
    // Neighbours that lie in one buffer let go of it together.
    const std::span strings(reinterpret_cast<Bytes*>(data()), size() / sizeof(Bytes));
    for (size_t i = 0, end = 0; i < strings.size(); i = end) {
      Header* const owner = strings[i].owner().header_;
      while (++end < strings.size() && strings[end].owner().header_ == owner) {
      }
      if (owner != nullptr && end > i + 1)
        owner->owners.fetch_sub(end - i - 1, std::memory_order_acq_rel);
      std::destroy_at(&strings[i]);
    }
  }
  const size_t lead = header_->has_annex ? kAnnexBytes : 0;
  free_block(reinterpret_cast<char*>(header_) - lead, lead + kBlockHeader + header_->size);
}

}  // namespace feedline
