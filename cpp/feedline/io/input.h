// Reading a file from front to back through a window.
#pragma once

#include <functional>
#include <memory>

#include "feedline/io/file.h"
#include "feedline/memory/buffer.h"

namespace feedline {

class Input {
 public:
  // Small enough to stay in a core's cache between the read, the checksum and the copy.
  static constexpr size_t kWindow = size_t{128} << 10;

  // The window is smaller than `kWindow` if the file's `buffer_limit` asks for that.
  explicit Input(std::shared_ptr<File> file);
  Input(Input&&) = default;
  Input& operator=(Input&&) = default;

  const File& file() const { return *file_; }
  // Whether hopping over the file is cheap, and other threads may read parts of it meanwhile.
  bool can_split() const { return size_ && !file_->is_remote(); }
  // Another input over the same file, which reads beyond `end` only what `peek` asks for.
  Input up_to(uint64_t end) const;
  uint64_t offset() const { return offset_; }

  // The bytes from `offset()` on: at least `size` of them unless the file ends first. The view
  // lasts until the next call. The window grows only as bytes arrive, so `size` need not be
  // trusted. Throws kDataLoss if the file has shrunk since it was opened.
  std::string_view peek(size_t size) {
    if (end_ - begin_ < size) fill(size);
    return {window_.data() + begin_, end_ - begin_};
  }

  // Moves past bytes that `peek` has shown.
  void advance(size_t size) {
    begin_ += size;
    offset_ += size;
  }

  // Moves to `offset`, or returns false if the file ends before it. A file without a size can only
  // go forwards.
  bool seek(uint64_t offset);

  // Copies out the next `size` bytes, past the window. The file must have a size that holds them.
  // `on_piece` sees them in order, each piece while it is still in the cache.
  Buffer take(size_t size, const std::function<void(std::string_view)>& on_piece = {});

  // Gives back a window that one huge record grew. Call it once the record has been passed.
  void trim() {
    if (window_.size() > 2 * usual_window_ && end_ - begin_ <= usual_window_)
      move_to(usual_window_);
  }

  // Reads no more than `peek` asks for, which suits hopping over large records.
  void set_sparing(bool sparing) { sparing_ = sparing; }

 private:
  void fill(size_t size);
  void make_room(size_t size);
  void move_to(size_t capacity);
  size_t read(uint64_t offset, char* to, size_t size);

  std::shared_ptr<File> file_;
  std::optional<uint64_t> size_;
  size_t usual_window_;
  Buffer window_;
  size_t begin_ = 0;  // window_[begin_, end_) is the file from offset_ on
  size_t end_ = 0;
  uint64_t offset_ = 0;
  uint64_t far_end_ = UINT64_MAX;  // of reading ahead
  bool sparing_ = false;
};

}  // namespace feedline
