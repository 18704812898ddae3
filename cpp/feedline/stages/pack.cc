// Joins sequences end to end into rows of one length.
#include <algorithm>
#include <deque>

#include "feedline/stages/drought_guard.h"
#include "feedline/stages/packed_rows.h"

namespace feedline {
namespace {

class PackStage final : public Stage {
 public:
  PackStage(const StageSetup& setup, Stage& input, const PackOptions& options)
      : Stage(setup),
        packer_(setup_, input, options),
        length_(options.length),
        overlap_(options.overlap),
        drought_(setup, DroughtGuard::kForElements) {}

  // A resume starts at the next row's first value, and passes over the failures since.
  State save() const override {
    const Position start = waiting_.empty() ? packer_.input().position() : waiting_.front().before;
    std::vector<State::Field> fields = {
        {"input", start.save()},
        {"used", static_cast<uint64_t>(used_)},
        {"failures", waiting_.empty() ? 0 : failures_ - waiting_.front().failures_before}};
    if (overlap_ > 0) fields.push_back({"repeated", static_cast<uint64_t>(repeated_)});
    return State(std::move(fields));
  }

  void restore(const State& state, Driver& driver) override {
    packer_.input().restore(state.child("input"), driver);
    if (overlap_ > 0) repeated_ = static_cast<int64_t>(state.number("repeated", overlap_));
    Item item;
    if (const auto used = static_cast<int64_t>(state.number("used")); used > 0) {
      if (take_input(item, driver) != Taken::kSequence || used >= unused_) refuse_shorter_input();
      use_up(used);
    }
    for (uint64_t failures = state.number("failures"); failures > 0; --failures) {
      if (!next(item, driver) || item.failure() == nullptr)
        refuse_state("its input fails elsewhere");
    }
  }

 private:
  struct Waiting : Sequence {
    uint64_t failures_before = 0;
  };
  enum class Taken : uint8_t { kSequence, kFailure, kNothing };

  bool next(Item& item, Driver& driver) override {
    while (unused_ < length_) {
      const Taken taken = take_input(item, driver);
      if (taken == Taken::kFailure) return true;
      if (taken == Taken::kNothing) break;
    }
    if (unused_ <= repeated_) return false;
    PendingRow row;
    for (int64_t begin = used_; const Waiting& sequence : waiting_) {
      const int64_t count = std::min(length_ - row.filled(), sequence.length - begin);
      if (count > 0) packer_.append(row, sequence, std::exchange(begin, 0), count);
    }
    repeated_ = row.filled() == length_ ? overlap_ : 0;
    use_up(row.filled() - repeated_);
    item = packer_.to_item(std::move(row));
    return true;
  }

  Taken take_input(Item& failure, Driver& driver) {
    Waiting sequence;
    if (!packer_.pull(sequence, driver)) return Taken::kNothing;
    if (sequence.origin.failure() != nullptr) {
      ++failures_;
      failure = std::move(sequence.origin);
      return Taken::kFailure;
    }
    if (sequence.length == 0) {
      drought_.note_input(sequence.origin);
      return Taken::kSequence;
    }
    drought_.note_output();
    sequence.failures_before = failures_;
    unused_ += sequence.length;
    waiting_.push_back(std::move(sequence));
    return Taken::kSequence;
  }

  void use_up(int64_t count) {
    unused_ -= count;
    for (used_ += count; !waiting_.empty() && used_ >= waiting_.front().length;
         waiting_.pop_front()) {
      used_ -= waiting_.front().length;
    }
  }

  Packer packer_;
  const int64_t length_;
  const int64_t overlap_;
  DroughtGuard drought_;
  std::deque<Waiting> waiting_;  // the sequences that the next row begins with
  int64_t used_ = 0;             // of the values of the first
  int64_t unused_ = 0;           // in all of them
  int64_t repeated_ = 0;         // those of the unused that the last row had too
  uint64_t failures_ = 0;
};

}  // namespace

Stage& pack_stage(const StageSetup& setup, Stage& input, const PackOptions& options) {
  return setup.runtime.make<PackStage>(setup, input, options);
}

}  // namespace feedline
