#include "feedline/io/buffer_file.h"

#include <algorithm>

namespace feedline {
namespace {

class BufferFile final : public File {
 public:
  BufferFile(Bytes bytes, size_t zeros_after)
      : bytes_(std::move(bytes)), size_(bytes_.size() + zeros_after) {}

  size_t read(uint64_t offset, char* to, size_t size) override {
    if (offset < bytes_.size()) return bytes_.view().copy(to, size, offset);
    const size_t zeros = std::min<uint64_t>(size, size_ - std::min(offset, size_));
    std::fill_n(to, zeros, '\0');
    return zeros;
  }

  std::optional<uint64_t> size() const override { return size_; }
  std::string version() const override { return ""; }

 private:
  Bytes bytes_;
  uint64_t size_;
};

}  // namespace

std::unique_ptr<File> buffer_file(Bytes bytes, size_t zeros_after) {
  return std::make_unique<BufferFile>(std::move(bytes), zeros_after);
}

}  // namespace feedline
