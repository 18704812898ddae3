#include "feedline/codecs/media/media_file.h"

#include <algorithm>

#include "feedline/base/error.h"

namespace feedline {

MediaFile::MediaFile(std::unique_ptr<File> file) : file_(std::move(file)), size_(*file_->size()) {
  file_->limit_buffers(0);  // reading ahead would fetch what a seek is meant to spare
}

std::string_view MediaFile::at(uint64_t offset, size_t count) {
  constexpr size_t kLocalRead = 4 << 10;
  constexpr size_t kRemoteRead = 1 << 20;
  if (offset >= size_) return {};
  if (!file_) return contents_.view().substr(offset, count);
  count = std::min<uint64_t>(count, size_ - offset);
  if (offset < window_offset_ || offset + count > window_offset_ + window_.size()) {
    const size_t wanted = std::max(count, file_->is_remote() ? kRemoteRead : kLocalRead);
    std::string read(std::min<uint64_t>(wanted, size_ - offset), '\0');
    if (file_->read_fully(offset, read.data(), read.size()) < read.size())
      fail(Code::kFailedPrecondition, "the file changed while it was being read");
    window_ = std::move(read);
    window_offset_ = offset;
  }
  return std::string_view(window_).substr(offset - window_offset_, count);
}

const Bytes& media_bytes_in(const Value& input) {
  const auto* dict = input.get<Dict>();
  const Value* held = dict != nullptr ? dict->find("bytes") : &input;
  const Bytes* file = held != nullptr ? held->get<Bytes>() : nullptr;
  if (file == nullptr)
    reject("expected the bytes of a media file, or a dict with them at 'bytes', got ", input);
  if (file->size() == 0) {
    reject("the file has no bytes",
           dict != nullptr ? "; if it has only a 'path', give that to ReadFile first" : "");
  }
  if (file->kind() == Bytes::Kind::kText)
    reject("expected the bytes of a media file, got text; if it is a path, put ReadFile first");
  return *file;
}

void refuse_image(std::string_view start, std::string_view wanted) {
  const auto refuse = [wanted](const char* format) {
    reject("the bytes are a ", format, " image, not a ", wanted, "; DecodeImage reads it");
  };
  if (start.starts_with("\xff\xd8\xff")) refuse("JPEG");
  if (start.starts_with("\x89PNG")) refuse("PNG");
  if (start.starts_with("RIFF") && start.size() > 8 && start.substr(8).starts_with("WEBP"))
    refuse("WebP");
}

}  // namespace feedline
