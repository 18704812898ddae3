// Splits each element along its first axis.

#include "feedline/stages/flatten.h"
#include "feedline/stages/stages.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class UnbatchStage final : public FlattenStage {
 public:
  UnbatchStage(const StageSetup& setup, Stage& input, std::string only)
      : FlattenStage(setup, input, /*renumbers=*/true), only_(std::move(only)) {}

 private:
  Children expand(Value value, const Item& /*parent*/, const Job& /*job*/) const override {
    converted_at(value, only_);
    std::vector<Value> rows = detached_rows(value);
    value = {};
    Children children;
    children.items.reserve(rows.size());
    // Only now that the parent has gone does a row see which strings it shares with its siblings.
    for (Value& row : rows) children.items.emplace_back().hold(std::move(row));
    return children;
  }

  std::vector<Value> detached_rows(const Value& element) const {
    const Value& parent = element.at(only_);
    std::vector<Value> rows(under_key(only_, [&] { return row_count(parent); }));
    Detacher detacher;
    for (size_t i = 0; i < rows.size(); ++i) {
      detacher.detach(rows[i] = row_of(parent, static_cast<int64_t>(i)));
    }
    return rows;
  }

  std::string only_;
};

}  // namespace

Stage& unbatch_stage(const StageSetup& setup, Stage& input, std::string only) {
  return setup.runtime.make<UnbatchStage>(setup, input, std::move(only));
}

}  // namespace feedline
