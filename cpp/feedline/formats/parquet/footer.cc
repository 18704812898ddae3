#include "feedline/formats/parquet/footer.h"

#include "feedline/base/error.h"
#include "feedline/formats/parquet/thrift.h"
#include "feedline/io/crc32c.h"

namespace feedline {
namespace {

// The numbers of fields, in FileMetaData and in RowGroup.
constexpr int64_t kRowGroupsField = 4;
constexpr int64_t kRowCountField = 3;

ParquetOutline::RowGroup take_row_group(ThriftReader& reader, std::string_view footer) {
  const size_t begin = reader.position();
  int64_t rows = -1;
  reader.fields([&](int64_t id) {
    if (id != kRowCountField) return reader.skip();
    rows = reader.integer();
  });
  constexpr int64_t kMostRows = int64_t{1} << 40;
  if (rows < 0 || rows > kMostRows) fail(Code::kDataLoss, "a row group has no sound count of rows");
  const size_t end = reader.position();
  return {rows, static_cast<int64_t>(begin), static_cast<int64_t>(end),
          masked_crc32c(footer.substr(begin, end - begin))};
}

}  // namespace

ParquetOutline outline_of_footer(std::string_view footer) {
  ParquetOutline outline;
  ThriftReader reader(footer);
  try {
    reader.fields([&](int64_t id) {
      if (id != kRowGroupsField) return reader.skip();
      if (outline.list_end != 0) fail(Code::kDataLoss, "it has two lists of row groups");
      outline.list_begin = reader.position();
      reader.items([&] { outline.row_groups.push_back(take_row_group(reader, footer)); });
      outline.list_end = reader.position();
    });
    if (outline.list_end == 0) fail(Code::kDataLoss, "it lacks the row groups");
  } catch (const Error& error) {
    fail(Code::kDataLoss, "the footer is damaged: ", error.reason);
  }
  return outline;
}

}  // namespace feedline
