// From the samples of a tar to dicts.
#pragma once

#include <optional>

#include "feedline/codecs/record_parser.h"
#include "feedline/formats/row_set.h"
#include "feedline/formats/tar/sample_reader.h"

namespace feedline::webdataset {

// One entry of the dict: the first of `fields` that a sample has.
struct Choice {
  std::string key;
  std::vector<std::string> fields;
};

// Its records are those of `format()`. Each dict has the sample's key first.
class SampleParser final : public RecordParser {
 public:
  // Without `select`, a dict has every field of its sample.
  SampleParser(std::optional<std::vector<Choice>> select, bool decode);

  // The fields that it may look at.
  const tar::WantedFields& wanted() const { return wanted_; }
  FormatPtr format() const { return tar::sample_format(wanted_); }

  Dict parse(const Bytes& record) const override;
  Batches batches() const override;
  Dict parse_batch(std::span<const Bytes> records, RowFailures& failures) const override;

 private:
  using Fields = std::span<const tar::FieldView>;

  // The dtype of a choice's column, if every sample gives one string or every one an integer.
  std::optional<DType> column_dtype(const Choice& choice) const;
  Value chosen_value(const Choice& choice, Fields fields, const Bytes& record) const;
  Value value_of(const tar::FieldView& field, Fields fields, const Bytes& record) const;

  std::vector<Choice> choices_;  // empty without `select`
  Keys keys_;
  tar::WantedFields wanted_;
  bool decode_;
};

// The samples of indexed tars, as `parser` gives them.
RowSetPtr sample_array(ExtentIndexes files, std::shared_ptr<const SampleParser> parser);

}  // namespace feedline::webdataset
