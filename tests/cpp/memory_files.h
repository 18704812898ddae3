// Files in memory, and small verbs that make and damage TFRecord bytes.
#pragma once

#include <map>

#include "feedline/formats/tfrecord/reader.h"
#include "feedline/io/pending_read.h"

namespace feedline::fixtures {

class MemoryFile final : public File {
 public:
  // Without `has_size` it acts as a pipe. No read gives more than `step` bytes.
  explicit MemoryFile(std::string bytes, bool has_size = true, size_t step = SIZE_MAX)
      : bytes_(std::move(bytes)), has_size_(has_size), step_(step) {}

  size_t read(uint64_t offset, char* to, size_t size) override {
    return offset >= bytes_.size() ? 0 : bytes_.copy(to, std::min(size, step_), offset);
  }
  std::optional<uint64_t> size() const override {
    return has_size_ ? std::optional(bytes_.size()) : std::nullopt;
  }
  std::string version() const override { return ""; }

 private:
  std::string bytes_;
  bool has_size_;
  size_t step_;
};

class StringSink final : public Sink {
 public:
  explicit StringSink(std::string& bytes) : bytes_(bytes) {}
  void write(std::string_view more) override { bytes_ += more; }
  void commit() override {}

 private:
  std::string& bytes_;
};

// Serves every URL of the process.
class MemoryFiles final : public RemoteFileSystem {
 public:
  static MemoryFiles& get() {
    static MemoryFiles files;
    set_remote_file_system(&files);
    return files;
  }

  std::unique_ptr<File> open(const std::string& url) override {
    return std::make_unique<MemoryFile>(contents_.at(url));
  }
  size_t start_reads(std::span<const RangeRequest> requests) override {
    for (const auto& [file, offset, size, result] : requests) {
      result->finish(std::string_view(contents_.at(file->path)).substr(offset, size));
    }
    return 64;
  }
  std::unique_ptr<Sink> create(const std::string& url) override {
    return std::make_unique<StringSink>(contents_[url] = "");
  }

 private:
  std::map<std::string, std::string> contents_;
};

inline std::string framed(std::string_view payload) {
  std::string record = concat(std::string(kRecordHeader, '\0'), payload, "crc!");
  store<uint64_t>(record.data(), payload.size());
  store(&record[8], masked_crc32c(std::string_view(record).substr(0, 8)));
  store(&record[record.size() - kRecordFooter], masked_crc32c(payload));
  return record;
}

inline std::string flipped(std::string bytes, size_t at) {
  bytes[at] ^= 1;
  return bytes;
}

inline std::string compressed(std::string_view bytes, Compression compression) {
  std::string result;
  const std::unique_ptr<Sink> sink = deflated(std::make_unique<StringSink>(result), compression);
  sink->write(bytes);
  sink->commit();
  return result;
}

// The payloads, with "!" for each damaged stretch and "throws" for an error at the end.
inline std::vector<std::string> read_all(std::unique_ptr<File> file, bool resynchronise) {
  TFRecordCursor cursor(std::move(file), {}, {.path = "file", .resynchronise = resynchronise});
  std::vector<std::string> seen;
  try {
    for (Record record; cursor.next(record);) {
      seen.emplace_back(record.damage ? "!" : record.bytes.view());
    }
  } catch (const Error&) {
    seen.emplace_back("throws");
  }
  return seen;
}

}  // namespace feedline::fixtures
