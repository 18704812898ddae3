// Where the records of a file lie, whatever its format, and the cache that remembers it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/io/compression.h"

namespace feedline {

// Divides a file into extents, each of which holds one record with all its framing.
struct ExtentIndex {
  size_t count() const { return offsets.size() - 1; }

  std::string path;
  std::string version;            // of the file, as `File::version` gave it
  std::vector<uint64_t> offsets;  // of each extent, then of the end of the file
  StorePtr store = nullptr;
};

using ExtentIndexes = std::vector<std::shared_ptr<const ExtentIndex>>;

// What the index must know of a format.
struct Framing {
  // Eight bytes that begin a cache. They end in a digit, which must change whenever `scan` would
  // give other offsets for some file.
  std::string_view cache_magic;
  uint64_t smallest_extent;
  // The function that reads the format in sequence, for advice.
  std::string_view streaming_reader;
  // Gives `ExtentIndex::offsets`.
  std::vector<uint64_t> (*scan)(std::unique_ptr<File> file, const std::string& path);

  // For `scan`: refuses a compressed file.
  void require_plain(Compression compression, const std::string& path) const;
};

// Loads the index from `cache_path` if that is sound and for this version of the file. Otherwise
// scans the file, and stores the result there if it can. Of the processes that share a cache,
// one scans while the others wait.
ExtentIndex index_file(const Framing& framing, const std::string& path,
                       const std::string& cache_path, const StorePtr& store = nullptr);

// The cache's format, all little-endian: the framing's magic; the length of the file's version (8
// bytes) and that text; the offsets (8 each); the CRC-32C of all before.
std::string encode_index(const Framing& framing, const ExtentIndex& index);
std::optional<std::vector<uint64_t>> decode_index(const Framing& framing, std::string_view cached,
                                                  std::string_view version, uint64_t file_size);

}  // namespace feedline
