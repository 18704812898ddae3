// A sound or video file, of which only the parts that are asked for are read.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "feedline/io/file.h"
#include "feedline/value/value.h"

namespace feedline {

// For one thread at a time.
class MediaFile {
 public:
  explicit MediaFile(Bytes contents) : contents_(std::move(contents)), size_(contents_.size()) {}
  // `file` must have a size.
  explicit MediaFile(std::unique_ptr<File> file);

  uint64_t size() const { return size_; }
  bool is_in_memory() const { return file_ == nullptr; }

  // `count` bytes from `offset`, or as many as the file has. They last until the next call.
  std::string_view at(uint64_t offset, size_t count);

 private:
  Bytes contents_;
  std::unique_ptr<File> file_;
  uint64_t size_;
  std::string window_;  // the latest read of `file_`
  uint64_t window_offset_ = 0;
};

// The bytes of a file, which `input` is or has at "bytes". Rejects anything else, and no bytes.
const Bytes& media_bytes_in(const Value& input);

// Rejects the start of an image file, which is not what is `wanted`.
void refuse_image(std::string_view start, std::string_view wanted);

}  // namespace feedline
