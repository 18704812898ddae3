// Joins sequences end to end into rows of one length.
#include <numeric>

#include "feedline/engine/evaluator.h"
#include "feedline/stages/drought_guard.h"
#include "feedline/stages/sequence_check.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class PackStage final : public Stage {
 public:
  PackStage(const StageSetup& setup, Stage& input, const std::string& key, int64_t length)
      : Stage(setup),
        check_(key),
        input_(setup, input, {.tolerant = setup.tolerant, .finisher = &check_}),
        keys_(make_keys({key, "segment_ids", "positions"})),
        length_(length),
        drought_(setup, DroughtGuard::kForElements) {}

  // Only a failure is handed on while a row is half full; a resume starts that row again.
  State save() const override {
    const Cut cut = filled_ > 0 ? row_start_ : current_cut();
    return {{"input", cut.before.save()},
            {"used", static_cast<uint64_t>(cut.used)},
            {"failures", filled_ > 0 ? failures_in_row_ : 0}};
  }

  void restore(const State& state, Driver& driver) override {
    input_.restore(state.child("input"));
    const auto used = static_cast<int64_t>(state.number("used"));
    if (used > 0 && (!pull_sequence(driver) || used >= sequence_.shape()[0]))
      refuse_shorter_input();
    used_ = used;
    Item item;
    for (uint64_t failures = state.number("failures"); failures > 0; --failures) {
      if (!next(item, driver) || item.failure() == nullptr)
        refuse_state("its input fails elsewhere");
    }
  }

 private:
  // A place inside a sequence.
  struct Cut {
    Position before;
    int64_t used = 0;
  };

  Cut current_cut() const {
    return used_ < sequence_.shape()[0] ? Cut{before_sequence_, used_} : Cut{input_.position()};
  }

  bool next(Item& item, Driver& driver) override {
    while (filled_ < length_) {
      if (used_ < sequence_.shape()[0]) {
        append();
        drought_.note_output();
      } else if (!pull_sequence(driver)) {
        break;
      } else if (owner_.failure() != nullptr) {
        ++failures_in_row_;
        item = std::move(owner_);
        return true;
      } else {
        drought_.note_input(owner_);
      }
    }
    if (filled_ == 0) return false;
    item = std::move(row_);
    item.hold(Dict{keys_, {std::move(values_), std::move(segment_ids_), std::move(positions_)}});
    filled_ = 0;
    return true;
  }

  bool pull_sequence(Driver& driver) {
    if (!input_.pull(owner_, driver)) return false;
    before_sequence_ = input_.position_before();
    used_ = 0;
    sequence_ = {};
    if (owner_.failure() != nullptr) return true;
    sequence_ = owner_.get<Value>()->at(keys_->front()).as_array();
    owner_.payload.reset();
    return true;
  }

  void begin_row() {
    row_start_ = current_cut();
    failures_in_row_ = 0;
    segments_ = 0;
    row_ = owner_.clone();
    row_.random = owner_.random.child(used_);
    values_ = Array::zeros(sequence_.dtype(), Shape{length_} + sequence_.shape().without_first());
    segment_ids_ = Array::zeros(DType::kInt32, {length_});
    positions_ = Array::zeros(DType::kInt32, {length_});
  }

  void append() {
    if (filled_ == 0) begin_row();
    const int64_t count = std::min(length_ - filled_, sequence_.shape()[0] - used_);
    const Array from = sequence_.rows(used_, used_ + count);
    const Array to = values_.rows(filled_, filled_ + count);
    if (from.dtype() != to.dtype() || from.shape() != to.shape()) {
      Place place = owner_.place();
      place.key = keys_->front();
      throw Error(Code::kInvalidArgument,
                  concat("cannot pack ", Value(sequence_), " into ", Value(values_)), place);
    }
    copy_items(from.dtype(), from.data(), to.data(), from.size());
    std::fill_n(segment_ids_.data<int32_t>() + filled_, count, ++segments_);
    int32_t* positions = positions_.data<int32_t>() + filled_;
    std::iota(positions, positions + count, 0);
    used_ += count;
    filled_ += count;
  }

  const SequenceCheck check_;
  EvaluatedInput input_;
  const Keys keys_;
  const int64_t length_;
  DroughtGuard drought_;

  // The sequence that is being used up:
  Item owner_;
  Position before_sequence_;
  Array sequence_;
  int64_t used_ = 0;

  // The row that is being filled:
  Item row_;
  Cut row_start_;
  uint64_t failures_in_row_ = 0;
  Array values_;
  Array segment_ids_;
  Array positions_;
  int64_t filled_ = 0;
  int32_t segments_ = 0;
};

}  // namespace

Stage& pack_stage(const StageSetup& setup, Stage& input, const std::string& key, int64_t length) {
  return setup.runtime.make<PackStage>(setup, input, key, length);
}

}  // namespace feedline
