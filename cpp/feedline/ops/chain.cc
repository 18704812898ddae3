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

  bool is_random() const override { return std::ranges::any_of(ops_, &Op::is_random); }

 private:
  std::vector<OpPtr> ops_;
};

}  // namespace

OpPtr chain(const std::vector<OpPtr>& unfused) {
  std::vector<OpPtr> ops;
  for (FusedOp& fused : fuse(unfused)) ops.push_back(std::move(fused.op));
  return ops.size() == 1 ? ops.front() : std::make_shared<Chain>(std::move(ops));
}

}  // namespace feedline
