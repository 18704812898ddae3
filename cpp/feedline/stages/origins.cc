// Tells where each element comes from, and leaves its work undone.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

void add_origins(const Item& item, std::vector<Value>& origins) {
  if (auto* batch = item.get<PendingBatch>()) {
    batch->redeem_tickets();
    for (const Item& row : batch->rows) add_origins(row, origins);
  } else if (const auto* zipped = item.get<Zipped>()) {
    for (const Item& part : zipped->parts) add_origins(part, origins);
  } else if (const Place place = item.place(); place.record) {
    origins.emplace_back(Tuple{
        {Bytes::copy_of(place.path.value_or("")), Bytes::copy_of(std::to_string(*place.record))}});
  }
}

class OriginsStage final : public Stage {
 public:
  OriginsStage(const StageSetup& setup, Stage& input) : Stage(setup), input_(input) {}

  State save() const override { return input_.save(); }
  void restore(const State& state, Driver& driver) override { input_.restore(state, driver); }

 private:
  bool next(Item& item, Driver& driver) override {
    if (!input_.pull(item, driver)) return false;
    std::vector<Value> origins;
    add_origins(item, origins);
    item.hold(Tuple{std::move(origins)});
    return true;
  }

  Stage& input_;
};

}  // namespace

Stage& origins_stage(const StageSetup& setup, Stage& input) {
  return setup.runtime.make<OriginsStage>(setup, input);
}

}  // namespace feedline
