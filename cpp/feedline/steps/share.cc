// The step that cuts one rank's rows out of a batch that every rank has to assemble.

#include "feedline/steps/steps.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class ShareStep final : public Step {
 public:
  ShareStep(uint64_t index, uint64_t count, bool draws_apart)
      : index_(index), count_(count), draws_apart_(draws_apart) {}

  Value apply(Value batch, const StepCall& call) const override {
    if (batch.get<Tuple>() == nullptr || !batch.get<Tuple>()->is_list) convert_objects(batch);
    const auto rows = static_cast<uint64_t>(row_count(batch));
    if (rows % count_ != 0) reject("a batch of ", rows, " rows cannot be split ", count_, " ways");
    if (draws_apart_) call.item.random = call.item.random.child(index_);
    const auto share = static_cast<int64_t>(rows / count_);
    const auto begin = static_cast<int64_t>(index_) * share;
    return slice_rows(batch, begin, begin + share);
  }

 private:
  uint64_t index_;
  uint64_t count_;
  bool draws_apart_;
};

}  // namespace

StepPtr share_step(uint64_t index, uint64_t count, bool draws_apart) {
  return std::make_unique<ShareStep>(index, count, draws_apart);
}

}  // namespace feedline
