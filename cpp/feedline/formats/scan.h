// Going through a whole file to count, check or rescue its records.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "feedline/formats/record_format.h"
#include "feedline/memory/bytes.h"

namespace feedline {

// Shared by the scans of one job and the thread that watches them.
struct ScanProgress {
  std::atomic<uint64_t> bytes = 0;  // of the files as they are stored
  std::atomic<bool> cancelled = false;
};

struct Damage {
  RecordPosition position;
  std::optional<uint64_t> end;  // where reading went on; nothing if it could not
  std::string reason;
};

struct Scan {
  uint64_t records = 0;  // the sound ones
  std::vector<Damage> damage;
};

// Opens a file that reports to `progress` how far it has been read, and throws once it is
// cancelled.
std::unique_ptr<File> open_watched(const std::string& path, ScanProgress& progress);

// Tests only the headers of TFRecords, and stops at the first fault.
Scan count_tfrecords(const std::string& path, ScanProgress& progress);

// Reads every record, and goes on after damage. Each sound one goes to `take`, which may reject it:
// that counts as damage too.
Scan check_records(const RecordFormat& format, const std::string& path, ScanProgress& progress,
                   const std::function<void(const Bytes&)>& take);

}  // namespace feedline
