#include "feedline/io/input.h"

#include <algorithm>
#include <cstring>

#include "feedline/base/error.h"
#include "feedline/base/wait.h"

namespace feedline {

Input::Input(std::shared_ptr<File> file)
    : file_(std::move(file)),
      size_(file_->size()),
      usual_window_(std::clamp<uint64_t>(file_->buffer_limit() / 2, size_t{2} << 10, kWindow)) {}

Input Input::up_to(uint64_t end) const {
  Input other(file_);
  other.far_end_ = end;
  return other;
}

size_t Input::read(uint64_t offset, char* to, size_t size) {
  Interrupt::check();
  const size_t count = file_->read(offset, to, size);
  if (count == 0 && size_ && offset < *size_) {
    fail(Code::kDataLoss, "the file was cut short while it was read: it had ", *size_,
         " bytes, and now ends before byte ", offset + 1);
  }
  return count;
}

void Input::make_room(size_t size) {
  const size_t held = end_ - begin_;
  size_t capacity = window_.size();
  if (held == capacity) {
    capacity = std::max(usual_window_, std::min(size + size / 2, 2 * held));
  } else if (size <= usual_window_) {
    capacity = usual_window_;  // gives back what one huge record took
  }
  if (capacity != window_.size() || begin_ != 0) move_to(capacity);
}

// Moves the bytes that are held to the start of a window of this size.
void Input::move_to(size_t capacity) {
  const size_t held = end_ - begin_;
  Buffer window = capacity == window_.size() ? window_ : Buffer(capacity);
  if (held != 0) std::memmove(window.data(), window_.data() + begin_, held);
  window_ = std::move(window);
  begin_ = 0;
  end_ = held;
}

void Input::fill(size_t size) {
  while (end_ - begin_ < size) {
    make_room(size);
    // It reads at most one usual window too far, so that `trim` has little to keep.
    const uint64_t to_far_end = far_end_ - std::min(far_end_, offset_ + size);
    const size_t beyond = sparing_ ? 0 : std::min<uint64_t>(usual_window_, to_far_end);
    const size_t room = std::min(window_.size(), size + beyond) - end_;
    const size_t count = read(offset_ + end_, window_.data() + end_, room);
    if (count == 0) return;
    end_ += count;
  }
}

bool Input::seek(uint64_t offset) {
  if (size_ && (offset < offset_ || offset - offset_ > end_ - begin_)) {
    begin_ = end_ = 0;
    offset_ = std::min(offset, *size_);
    return offset <= *size_;
  }
  while (offset_ < offset) {
    const size_t shown = peek(1).size();
    if (shown == 0) return false;
    advance(std::min<uint64_t>(shown, offset - offset_));
  }
  return true;
}

Buffer Input::take(size_t size, const std::function<void(std::string_view)>& on_piece) {
  constexpr size_t kRemotePiece = size_t{16} << 20;  // each remote read waits for the GIL
  const size_t piece = file_->is_remote() ? kRemotePiece : kWindow;
  Buffer bytes(size);
  size_t done = std::min(size, end_ - begin_);
  std::copy_n(window_.data() + begin_, done, bytes.data());
  if (on_piece) on_piece({bytes.data(), done});
  while (done < size) {
    const size_t count = read(offset_ + done, bytes.data() + done, std::min(size - done, piece));
    if (on_piece) on_piece({bytes.data() + done, count});
    done += count;
  }
  seek(offset_ + size);
  return bytes;
}

}  // namespace feedline
