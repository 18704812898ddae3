#include "feedline/codecs/image/scratch.h"

#include <array>
#include <bit>

namespace feedline {
namespace {

constexpr size_t kAlwaysKept = size_t{4} << 20;
// Requests, of which an image makes about four, that a larger buffer may go without being needed.
constexpr int kPatience = 40;

struct Slot {
  bool is_free() const { return !buffer || buffer.unique(); }

  Buffer buffer;
  int unneeded_for = 0;
};

void give_back_if_unneeded(Slot& slot) {
  if (slot.buffer.size() <= kAlwaysKept || ++slot.unneeded_for < kPatience) return;
  if (!slot.is_free()) return;
  slot = Slot();
  trim_block_pool();
}

}  // namespace

Array scratch_array(DType dtype, const Shape& shape) {
  thread_local std::array<Slot, 6> slots;
  for (Slot& slot : slots) give_back_if_unneeded(slot);

  const size_t bytes = shape.count() * item_size(dtype);
  for (Slot& slot : slots) {
    if (!slot.is_free()) continue;
    if (!slot.buffer || slot.buffer.size() < bytes) slot.buffer = Buffer(std::bit_ceil(bytes));
    if (bytes > slot.buffer.size() / 8) slot.unneeded_for = 0;
    return {dtype, shape, slot.buffer, slot.buffer.data()};
  }
  return {dtype, shape};
}

}  // namespace feedline
