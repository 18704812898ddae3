#include "feedline/formats/scan.h"

#include "feedline/formats/tfrecord/reader.h"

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

bool is_damage(const Error& error) {
  return error.is_fault_of_data() && error.code != Code::kNotFound;
}

// Calls `advance` until it returns false, or damage ends the file.
template <class Advance>
Scan scan_with(const Advance& advance) {
  Scan scan;
  try {
    while (advance(scan)) {
    }
  } catch (const Error& error) {
    if (!is_damage(error) || !error.place.record) throw;
    const RecordPosition position = {*error.place.record, error.place.offset.value_or(0)};
    scan.damage.push_back({position, std::nullopt, error.reason});
  }
  return scan;
}

// Why the record is not sound, if it is not.
std::optional<std::string> fault_of(Record& record, const std::function<void(const Bytes&)>& take) {
  if (record.damage) return record.damage->reason;
  try {
    take(Bytes(std::move(record.bytes)));
  } catch (const Error& error) {
    if (!is_damage(error) || error.place.path) throw;  // a fault of another file
    return error.reason;
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<File> open_watched(const std::string& path, ScanProgress& progress) {
  return std::make_unique<WatchedFile>(path, progress);
}

Scan count_tfrecords(const std::string& path, ScanProgress& progress) {
  TFRecordCursor cursor(open_watched(path, progress), {}, {.path = path});
  return scan_with([&](Scan& scan) {
    if (!cursor.skip()) return false;
    ++scan.records;
    return true;
  });
}

Scan check_records(const RecordFormat& format, const std::string& path, ScanProgress& progress,
                   const std::function<void(const Bytes&)>& take) {
  const auto cursor =
      format.open(open_watched(path, progress), {.path = path, .resynchronise = true});
  Record record;
  return scan_with([&](Scan& scan) {
    if (!cursor->next(record)) return false;
    if (std::optional<std::string> fault = fault_of(record, take)) {
      scan.damage.push_back({record.position, record.end, std::move(*fault)});
    } else {
      ++scan.records;
    }
    return true;
  });
}

}  // namespace feedline
