#include "feedline/formats/tfrecord/scan.h"

namespace feedline {
namespace {

// Reports how far it has been read.
class WatchedFile final : public File {
 public:
  WatchedFile(const std::string& path, ScanProgress& progress)
      : file_(open_file(path)), progress_(progress) {}

  size_t read(uint64_t offset, char* to, size_t size) override {
    if (progress_.cancelled) fail(Code::kCancelled, "the scan was cancelled");
    const size_t count = file_->read(offset, to, size);
    if (offset + count > reached_) progress_.bytes += offset + count - reached_;
    reached_ = std::max<uint64_t>(reached_, offset + count);
    return count;
  }

  std::optional<uint64_t> size() const override { return file_->size(); }
  std::string version() const override { return file_->version(); }
  bool is_remote() const override { return file_->is_remote(); }

 private:
  std::unique_ptr<File> file_;
  ScanProgress& progress_;
  uint64_t reached_ = 0;
};

// Calls `advance` until it returns false, or damage ends the file.
template <class Advance>
Scan scan_with(const std::string& path, ScanProgress& progress, const Advance& advance) {
  TFRecordCursor cursor(std::make_unique<WatchedFile>(path, progress), {},
                        {.path = path, .resynchronise = true});
  Scan scan;
  try {
    while (advance(cursor, scan)) {
    }
  } catch (const Error& error) {
    const bool too_large = error.code == Code::kResourceExhausted && error.system_errno == 0;
    if (error.code != Code::kDataLoss && !too_large) throw;
    scan.damage.push_back({cursor.position(), std::nullopt, error.reason});
  }
  return scan;
}

}  // namespace

Scan count_records(const std::string& path, ScanProgress& progress) {
  return scan_with(path, progress, [](TFRecordCursor& cursor, Scan& scan) {
    if (!cursor.skip()) return false;
    ++scan.records;
    return true;
  });
}

Scan check_records(const std::string& path, ScanProgress& progress, TFRecordWriter* rescued) {
  Record record;
  return scan_with(path, progress, [&](TFRecordCursor& cursor, Scan& scan) {
    if (!cursor.next(record)) return false;
    if (record.damage) {
      scan.damage.push_back({record.position, record.end, record.damage->reason});
    } else {
      ++scan.records;
      if (rescued != nullptr) rescued->write(record.bytes.view());
    }
    return true;
  });
}

}  // namespace feedline
