// The step that parses rows of CSV, whose errors name the line as an editor counts it.
#include "feedline/steps/steps.h"

namespace feedline {
namespace {

void name_line(Error& error, const Item& item) {
  error.reason = concat("line ", item.record + 1, ": ", error.reason);
}

class ParseCsvStep final : public Step {
 public:
  explicit ParseCsvStep(ParserPtr parser) : parser_(std::move(parser)) {}

  Value apply(Value input, const StepCall& call) const override {
    try {
      return parser_->parse(input.as_bytes());
    } catch (Error& error) {
      name_line(error, call.item);
      throw;
    }
  }

  bool takes_columns() const override { return true; }

  std::optional<Value> apply_to_columns(const Value& columns,
                                        const ColumnCall& call) const override {
    Dict parsed = parser_->parse_batch(columns.get<Array>()->items<Bytes>(), call.failures);
    for (auto& [row, error] : call.failures) name_line(error, *call.rows[row]);
    return parsed;
  }

 private:
  ParserPtr parser_;
};

}  // namespace

StepPtr parse_csv_step(ParserPtr parser) {
  return std::make_unique<ParseCsvStep>(std::move(parser));
}

}  // namespace feedline
