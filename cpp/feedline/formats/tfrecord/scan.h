// Going through a whole TFRecord file to count, check or rescue its records.
#pragma once

#include <atomic>
#include <vector>

#include "feedline/formats/tfrecord/reader.h"
#include "feedline/formats/tfrecord/writer.h"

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

// Tests only the headers, and stops at the first fault.
Scan count_records(const std::string& path, ScanProgress& progress);

// Tests every checksum, and goes on after damage. Sound records go to `rescued` unless it is null.
Scan check_records(const std::string& path, ScanProgress& progress, TFRecordWriter* rescued);

}  // namespace feedline
