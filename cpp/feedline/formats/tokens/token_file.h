// Files of token ids: bare ones, and those of llm.c, lit-gpt, Megatron, fairseq and NumPy. None has
// a checksum.
#pragma once

#include <optional>

#include "feedline/io/indexed_files.h"
#include "feedline/value/dtype.h"

namespace feedline::tokens {

// A Megatron ".idx": a header; for each sequence its length in tokens (int32); and then for each
// its offset in bytes (int64) in the ".bin". The bounds of the documents follow. fairseq's
// has no documents, and so no count of them in its header.
struct SequenceIndex {
  uint64_t length_at(uint64_t sequence) const { return header_bytes + 4 * sequence; }
  uint64_t offset_at(uint64_t sequence) const { return length_at(count) + 8 * sequence; }

  FileStamp stamp;
  uint64_t count;
  uint64_t header_bytes;
};

struct TokenFile {
  uint64_t count() const { return (stamp.size - first_byte) / item_size(dtype); }

  FileStamp stamp;
  DType dtype;
  uint64_t first_byte = 0;  // the tokens go on from here to the end
  std::optional<SequenceIndex> sequences = {};
};

// Reads the headers, and holds the file's size to them. `index_path` names the ".idx" beside the
// file, if there is one. `dtype` is needed for a bare file, and must agree with any other.
TokenFile describe(const std::string& path, const std::optional<std::string>& index_path,
                   std::optional<DType> dtype, const StorePtr& store = nullptr);

}  // namespace feedline::tokens
