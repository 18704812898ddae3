// The input is a CSV file with the columns a, b and c. A batch of its rows is what they are one by
// one.
#include "feedline/codecs/csv/parser.h"
#include "feedline/formats/csv.h"
#include "feedline/io/buffer_file.h"
#include "fuzzing.h"

namespace feedline {

void check(std::string_view bytes) {
  const FormatPtr format =
      csv_format({}, CsvHeader{{"a", "b", "c"}, {true, false, false}, "\t;"}, false);
  const ParserPtr parser = csv::make_parser(
      {',',
       '.',
       3,
       {{"a", 0, DType::kString}, {"b", 1, DType::kInt32}, {"c", 2, DType::kFloat64, {}, true}}});
  std::vector<Bytes> records;
  succeeds([&] {
    const auto cursor = format->open(buffer_file(Bytes::copy_of(bytes)), {});
    for (Record record; cursor->next(record);) {
      if (!record.damage) records.emplace_back(std::move(record.bytes));
    }
  });
  RowFailures failures;
  const Dict columns = parser->parse_batch(records, failures);
  for (size_t row = 0, failed = 0; row < records.size(); ++row) {
    Dict alone;
    const bool is_listed = failed < failures.size() && failures[failed].row == row;
    require(succeeds([&] { alone = parser->parse(records[row]); }) != is_listed);
    failed += is_listed ? 1 : 0;
    if (!is_listed)
      require(alone.items[0].as_bytes().view() ==
              columns.items[0].as_array().data<Bytes>()[row].view());
  }
}

}  // namespace feedline
