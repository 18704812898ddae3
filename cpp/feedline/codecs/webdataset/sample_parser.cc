#include "feedline/codecs/webdataset/sample_parser.h"

#include <algorithm>

#include "feedline/codecs/webdataset/fields.h"
#include "feedline/formats/extent_rows.h"
#include "feedline/value/utf8.h"

namespace feedline::webdataset {
namespace {

[[noreturn]] void refuse_absence(const Choice& choice, std::span<const tar::FieldView> fields) {
  std::vector<std::string_view> present;
  for (const tar::FieldView& field : fields.subspan(1)) present.push_back(field.name);
  const bool has_dot_in_key = std::ranges::any_of(choice.fields, [&](const std::string& wanted) {
    return std::ranges::any_of(present, [&](auto name) { return name.ends_with("." + wanted); });
  });
  throw Error(Code::kInvalidArgument,
              concat("the sample ", quote(fields.front().data), " has ", quote_all(present),
                     ", but select asks for ", choice.fields.size() > 1 ? "one of " : "",
                     quote_all(choice.fields),
                     has_dot_in_key ? "; a key ends at the first dot of a file's name, so select "
                                      "the whole field, or rename the files without that dot"
                                    : "; a sample is a run of adjacent members, as "
                                      "`tar --sort=name` writes them"),
              {.key = choice.key});
}

class SampleArray final : public ExtentRows {
 public:
  SampleArray(ExtentIndexes files, std::shared_ptr<const SampleParser> parser)
      : ExtentRows(std::move(files)), parser_(std::move(parser)) {}

 private:
  Value decode(Buffer extent) const override {
    return parser_->parse(Bytes(tar::sample_in(extent, parser_->wanted())));
  }

  std::shared_ptr<const SampleParser> parser_;
};

}  // namespace

SampleParser::SampleParser(std::optional<std::vector<Choice>> select, bool decode)
    : decode_(decode) {
  if (!select) return;
  choices_ = std::move(*select);
  const std::string key_field(tar::kKeyField);
  choices_.insert(choices_.begin(), {key_field, {key_field}});
  std::vector<std::string> keys;
  wanted_.emplace();
  for (const Choice& choice : choices_) {
    keys.push_back(choice.key);
    wanted_->insert(wanted_->end(), choice.fields.begin(), choice.fields.end());
  }
  keys_ = make_keys(std::move(keys));
}

Dict SampleParser::parse(const Bytes& record) const {
  const std::vector<tar::FieldView> fields = tar::unpack_sample(record.view());
  std::vector<Value> values;
  if (keys_) {
    values.reserve(choices_.size());
    for (const Choice& choice : choices_) values.push_back(chosen_value(choice, fields, record));
    return {keys_, std::move(values)};
  }
  std::vector<std::string> keys;
  for (const tar::FieldView& field : fields) {
    keys.emplace_back(field.name);
    values.push_back(under_key(field.name, [&] { return value_of(field, fields, record); }));
  }
  return {make_keys(std::move(keys)), std::move(values)};
}

RecordParser::Batches SampleParser::batches() const {
  const auto has_column = [&](const Choice& choice) { return column_dtype(choice).has_value(); };
  return keys_ && std::ranges::all_of(choices_, has_column) ? Batches::kStacked : Batches::kNone;
}

Dict SampleParser::parse_batch(std::span<const Bytes> records, RowFailures& failures) const {
  if (batches() == Batches::kNone) return RecordParser::parse_batch(records, failures);
  std::vector<Array> columns;
  columns.reserve(choices_.size());
  for (const Choice& choice : choices_) {
    columns.push_back(Array::zeros(*column_dtype(choice), {std::ssize(records)}));
  }
  for (size_t row = 0; row < records.size(); ++row) {
    try {
      const std::vector<tar::FieldView> fields = tar::unpack_sample(records[row].view());
      for (size_t i = 0; i < columns.size(); ++i) {
        Value value = chosen_value(choices_[i], fields, records[row]);
        if (auto* bytes = value.get<Bytes>()) {
          columns[i].data<Bytes>()[row] = std::move(*bytes);
        } else {
          columns[i].data<int64_t>()[row] = *value.get<Array>()->data<int64_t>();
        }
      }
    } catch (const Error& error) {
      failures.push_back({row, error});
    }
  }
  return {keys_, {columns.begin(), columns.end()}};
}

std::optional<DType> SampleParser::column_dtype(const Choice& choice) const {
  const auto count_of = [&](FieldType type) {
    return std::ranges::count(choice.fields, type, field_type);
  };
  const auto all = std::ssize(choice.fields);
  if (!decode_ || count_of(FieldType::kBytes) + count_of(FieldType::kText) == all)
    return DType::kString;
  return count_of(FieldType::kInteger) == all ? std::optional(DType::kInt64) : std::nullopt;
}

Value SampleParser::chosen_value(const Choice& choice, Fields fields, const Bytes& record) const {
  for (const std::string& name : choice.fields) {
    const auto field = std::ranges::find(fields, name, &tar::FieldView::name);
    if (field == fields.end()) continue;
    return under_key(choice.key, [&] { return value_of(*field, fields, record); });
  }
  refuse_absence(choice, fields);
}

Value SampleParser::value_of(const tar::FieldView& field, Fields fields,
                             const Bytes& record) const {
  // A short field is copied, or it would keep a whole image alive after that has been decoded.
  const bool is_short = field.data.size() < record.size() / 16;
  Bytes data = is_short ? Bytes::copy_of(field.data) : Bytes(record.owner(), field.data);
  if (&field == &fields.front()) return as_text(std::move(data));  // the key
  try {
    return decode_ ? decode_field(field.name, std::move(data)) : std::move(data);
  } catch (Error& error) {
    error.reason = concat("in the sample ", quote(fields.front().data), ", ", error.reason);
    throw;
  }
}

RowSetPtr sample_array(ExtentIndexes files, std::shared_ptr<const SampleParser> parser) {
  return std::make_shared<SampleArray>(std::move(files), std::move(parser));
}

}  // namespace feedline::webdataset
