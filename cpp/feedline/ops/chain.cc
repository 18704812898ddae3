#include "feedline/ops/chain.h"

#include <algorithm>
#include <utility>

#include "feedline/ops/fusion.h"

namespace feedline {
namespace {

class Chain final : public Op {
 public:
  explicit Chain(std::vector<OpPtr> ops) : ops_(std::move(ops)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const auto* destination = std::exchange(call.destination, nullptr);
    Value value = input;
    for (const OpPtr& op : ops_) {
      if (&op == &ops_.back()) call.destination = destination;
      value = op->apply(value, call);
    }
    return value;
  }

  bool works_on_batches() const override {
    return std::all_of(ops_.begin(), ops_.end(), std::mem_fn(&Op::works_on_batches));
  }

  Array apply_to_batch(const Array& batch) const override {
    Array result = batch;
    for (const OpPtr& op : ops_) result = op->apply_to_batch(result);
    return result;
  }

 private:
  std::vector<OpPtr> ops_;
};

}  // namespace

OpPtr chain(std::vector<OpPtr> ops) {
  ops = fuse(ops);
  return ops.size() == 1 ? ops.front() : std::make_shared<Chain>(std::move(ops));
}

}  // namespace feedline
