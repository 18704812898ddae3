// Reads blocks of adjacent rows, each in one go, and hands the rows on.
#include <numeric>

#include "feedline/stages/flatten.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class BlocksStage final : public FlattenStage, Source {
 public:
  BlocksStage(const StageSetup& setup, Stage& numbers, RowSetPtr rows, uint64_t block)
      : FlattenStage(setup, numbers, /*renumbers=*/true),
        Source(++setup.runtime.parts().sources),
        rows_(std::move(rows)),
        block_(block) {}

 private:
  Children expand(Value number, const Item& /*parent*/, const Job& /*job*/) const override {
    const uint64_t first = *number.as_array().data<uint64_t>() * block_;
    std::vector<uint64_t> numbers(std::min(block_, rows_->size() - first));
    std::iota(numbers.begin(), numbers.end(), first);
    Children children;
    children.items.resize(numbers.size());
    try {
      std::vector<Value> values = rows_->rows(numbers);
      for (size_t i = 0; i < values.size(); ++i) children.items[i].hold(std::move(values[i]));
    } catch (const Error& error) {
      if (!error.is_fault_of_data()) throw;
      for (size_t i = 0; i < numbers.size(); ++i) read_alone(numbers[i], children.items[i]);
    }
    return children;
  }

  void read_alone(uint64_t number, Item& child) const {
    try {
      child.hold(rows_->row(number));
    } catch (Error& error) {
      error.locate(place_of(number));
      child.hold_failure(error);
    }
  }

  void name_child(Item& child, uint64_t index) const override {
    child.source = SourceRef::lasting(*this);
    child.record = child.record * block_ + index;
  }

  Place place(const Item& item) const override { return place_of(item.record); }
  Place place_of(uint64_t number) const {
    return rows_->place(number).value_or(Place{.record = number});
  }

  const RowSetPtr rows_;
  const uint64_t block_;
};

}  // namespace

Stage& blocks_stage(const StageSetup& setup, Stage& numbers, RowSetPtr rows, uint64_t block) {
  return setup.runtime.make<BlocksStage>(setup, numbers, std::move(rows), block);
}

}  // namespace feedline
