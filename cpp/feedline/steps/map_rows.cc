// The step that applies an op to each row of a batch.
#include "feedline/steps/steps.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

class MapRowsStep final : public Step {
 public:
  MapRowsStep(OpPtr op, Fields fields, bool draws_once)
      : op_(std::move(op)),
        fields_(std::move(fields)),
        keys_(fields_.all_keys()),
        draws_once_(draws_once) {}

  Value apply(Value batch, const StepCall& call) const override {
    Tuple columns;
    for (const std::string& key : keys_)
      columns.items.push_back(converted_at(batch, key, need_for(key)));
    const int64_t count = rows_in(columns);
    const Random start = call.item.random;
    std::vector<std::vector<Value>> results(keys_.size());
    for (int64_t row = 0; row < count; ++row) {
      for (size_t i = 0; i < keys_.size(); ++i) batch.at(keys_[i]) = row_of(columns.items[i], row);
      Random random = start.sibling(draws_once_ ? 0 : row);
      apply_to_row(batch, random, row);
      if (row == 0) call.item.random = random;
      for (size_t i = 0; i < keys_.size(); ++i) results[i].push_back(batch.at(keys_[i]));
    }
    for (size_t i = 0; i < keys_.size() && count > 0; ++i) {
      batch.at(keys_[i]) = under_key(keys_[i], [&] { return stack(results[i]); });
    }
    return batch;
  }

 private:
  Need need_for(const std::string& key) const {
    return std::ranges::count(fields_.keys, key) > 0 ? Need::kImages : Need::kArrays;
  }

  int64_t rows_in(const Tuple& columns) const {
    const int64_t count = under_key(keys_[0], [&] { return row_count(columns.items[0]); });
    for (size_t i = 1; i < keys_.size(); ++i) {
      under_key(keys_[i], [&] {
        const int64_t own = row_count(columns.items[i]);
        if (own != count) reject("it has ", own, " rows, but ", quote(keys_[0]), " has ", count);
      });
    }
    return count;
  }

  void apply_to_row(Value& element, Random& random, int64_t row) const {
    try {
      apply_to_fields(*op_, fields_, element, random);
    } catch (Error& error) {
      error.add_remark(concat("in row ", row, " of a batch"));
      throw;
    }
  }

  OpPtr op_;
  Fields fields_;
  std::vector<std::string> keys_;
  bool draws_once_;
};

}  // namespace

StepPtr map_rows_step(OpPtr op, Fields fields, bool draws_once) {
  return std::make_unique<MapRowsStep>(std::move(op), std::move(fields), draws_once);
}

}  // namespace feedline
