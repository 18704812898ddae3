// The input is a file of tokens, which may be followed by its index. It is refused, or its rows lie
// inside it.
#include "../cpp/memory_files.h"
#include "feedline/formats/npy.h"
#include "feedline/formats/tokens/token_rows.h"
#include "fuzzing.h"

namespace feedline {
namespace {

constexpr std::string_view kDivider = "<idx>";

void require_inside(const Value& row, std::string_view data) {
  const Array tokens = row.as_array();
  require(data.find({tokens.data(), tokens.nbytes()}) != std::string_view::npos);
}

void check_rows(const tokens::TokenFile& file, std::string_view data) {
  const uint64_t length = 1 + data.size() % 5;
  const RowSetPtr windows = tokens::windows({file}, length, 1 + data.size() % length);
  require((windows->size() == 0) == (file.count() < length));
  if (windows->size() > 0) require_inside(windows->row(windows->size() - 1), data);
  if (!file.sequences) return;
  const RowSetPtr sequences = tokens::sequences({file});
  for (uint64_t i = 0; i < sequences->size(); ++i) {
    succeeds([&] { require_inside(sequences->row(i), data); });
  }
}

}  // namespace

void check(std::string_view bytes) {
  succeeds([&] { require(decode_npy(bytes).nbytes() < bytes.size()); });
  const size_t divider = bytes.find(kDivider);
  const std::string_view data = bytes.substr(0, divider);
  fixtures::MemoryFiles::get().create("memory://x.bin")->write(data);
  std::optional<std::string> index;
  if (divider != std::string_view::npos) {
    index = "memory://x.idx";
    fixtures::MemoryFiles::get().create(*index)->write(bytes.substr(divider + kDivider.size()));
  }
  for (const std::optional<DType> dtype : {std::optional<DType>(), std::optional(DType::kUint16)}) {
    std::optional<tokens::TokenFile> file;
    if (succeeds([&] { file = tokens::describe("memory://x.bin", index, dtype); })) {
      check_rows(*file, data);
    }
  }
}

}  // namespace feedline
