// Where the records of an uncompressed TFRecord file start, and the cache that remembers it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace feedline {

struct RecordIndex {
  size_t count() const { return offsets.size() - 1; }

  std::string path;
  std::string version;            // of the file, as `File::version` gave it
  std::vector<uint64_t> offsets;  // of each record, then of the end of the file
};

// Loads the index from `cache_path` if that is sound and for this version of the file. Otherwise
// scans the file, and stores the result there if it can.
RecordIndex index_file(const std::string& path, const std::string& cache_path);

// The cache's format, all little-endian: "FLINDEX" and the format's version as a digit; the length
// of the file's version (8 bytes) and that text; the offsets (8 each); the CRC-32C of all before.
std::string encode_index(const RecordIndex& index);
std::optional<std::vector<uint64_t>> decode_index(std::string_view cached, std::string_view version,
                                                  uint64_t file_size);

}  // namespace feedline
