// Replaces each element by any number of others: filter, flat_map and unbatch.
#include "feedline/stages/guards.h"
#include "feedline/stages/settled_input.h"

namespace feedline {
namespace {

class FlattenStage final : public Stage {
 public:
  FlattenStage(const StageSetup& setup, Stage& input, StepPtr step, bool renumber)
      : Stage(setup),
        input_(settled_input(setup, input, std::move(step))),
        renumber_(renumber),
        drought_(setup, 1000) {}

  State save() const override {
    const bool inside = taken_ < children_.size();
    return {{"input", (inside ? before_parent_ : input_.position()).save()},
            {"taken", inside ? taken_ : 0}};
  }

  void restore(const State& state) override {
    input_.restore(state.child("input"));
    const uint64_t taken = state.number("taken");
    if (taken == 0) return;
    if (!pull_parent() || taken > children_.size()) refuse_shorter_input();
    taken_ = taken;
  }

 private:
  bool next(Item& item) override {
    while (taken_ == children_.size()) {
      if (!pull_parent()) return false;
      if (parent_.failure() != nullptr) {
        item = std::move(parent_);
        return true;
      }
      drought_.note_input(parent_.epoch);
    }
    drought_.note_output();
    item = parent_.clone();
    item.hold(std::move(children_[taken_]), parent_.weight / children_.size());
    if (renumber_) item.random = parent_.random.child(taken_);
    ++taken_;
    return true;
  }

  bool pull_parent() {
    if (!input_.pull(parent_, &before_parent_)) return false;
    children_.clear();
    taken_ = 0;
    if (auto* value = parent_.get<Value>()) {
      children_ = std::move(*value->children());
      parent_.cargo.reset();
    }
    return true;
  }

  Settler& input_;
  const bool renumber_;
  DroughtGuard drought_;
  Item parent_;
  Position before_parent_;
  std::vector<Value> children_;
  uint64_t taken_ = 0;
};

}  // namespace

Stage& flatten_stage(const StageSetup& setup, Stage& input, StepPtr step, bool renumber) {
  return setup.runtime.make<FlattenStage>(setup, input, std::move(step), renumber);
}

}  // namespace feedline
