// The input is a Parquet file. Its footer is refused, or each row group lies within it and has
// costs.
#include <array>

#include "feedline/formats/parquet/costs.h"
#include "feedline/formats/parquet/footer.h"
#include "feedline/io/buffer_file.h"
#include "fuzzing.h"

namespace feedline {

void check(std::string_view bytes) {
  constexpr size_t kTrailerBytes = 8;
  if (bytes.size() < kTrailerBytes) return;
  const size_t end = bytes.size() - kTrailerBytes;
  const size_t size = std::min<size_t>(load<uint32_t>(&bytes[end]), end);
  const std::string_view footer = bytes.substr(end - size, size);
  ParquetOutline outline;
  if (!succeeds([&] { outline = outline_of_footer(footer); })) return;
  require(outline.list_begin < outline.list_end && outline.list_end <= footer.size());
  const std::unique_ptr<File> file = buffer_file(Bytes::copy_of(bytes));
  for (const ParquetOutline::RowGroup& group : outline.row_groups) {
    const std::string_view own = footer.substr(group.begin, group.end - group.begin);
    RowGroupCosts costs;
    succeeds([&] { costs = costs_of_row_group(*file, own, std::array<size_t, 2>{0, 1}); });
    require(costs.usual_row >= 0 && costs.guessed_pages >= 0 && costs.measured_pages >= 0);
  }
}

}  // namespace feedline
