// Packs sequences whole, each into the open row that it fills best.
//
// Each row remembers how things stood when it was opened. A resume goes back to that moment for the
// oldest open row, and runs the stage again. The rows that were open then have all left since, so
// their free places are all that it needs to know of them.
#include <algorithm>
#include <vector>

#include "feedline/stages/drought_guard.h"
#include "feedline/stages/packed_rows.h"

namespace feedline {
namespace {

constexpr size_t kOpenRows = 64;
// A row leaves after so many inputs, full or not, which bounds the replay.
constexpr uint64_t kLongestOpen = 10'000;

class PackWholeStage final : public Stage {
 public:
  PackWholeStage(const StageSetup& setup, Stage& input, const PackOptions& options)
      : Stage(setup),
        packer_(setup_, input, options),
        length_(options.length),
        drought_(setup, DroughtGuard::kForElements),
        lease_(setup.runtime.budget(), Budget::Use::kPool) {}

  State save() const override {
    const Moment start = open_.empty() ? now() : open_.front().opened;
    State::List rows;
    for (const Room& room : start.rooms) {
      rows.push_back({{"free", static_cast<uint64_t>(room.free)}, {"first", room.first}});
    }
    return {{"input", start.input.save()},
            {"taken", start.taken},
            {"used", static_cast<uint64_t>(start.used)},
            {"rows", rows},
            {"given", given_ - start.given}};
  }

  void restore(const State& state, Driver& driver) override {
    packer_.input().restore(state.child("input"), driver);
    taken_ = state.number("taken");
    if (state.list("rows").size() >= kOpenRows) refuse_state("it has too many open rows");
    for (const State& row : state.list("rows")) {
      rooms_.push_back(
          {static_cast<int64_t>(row.number("free", length_)), row.number("first", taken_)});
      open_.emplace_back();
    }
    if (const auto used = static_cast<int64_t>(state.number("used")); used > 0) {
      if (!take_input(driver) || used >= sequence_.length) refuse_shorter_input();
      used_ = used;
    }
    const uint64_t given = state.number("given");
    for (Item item; given_ < given; Interrupt::check()) {
      if (!next(item, driver)) refuse_shorter_input();
    }
    if (std::ranges::any_of(open_, [](const OpenRow& row) { return row.content.filled() == 0; })) {
      refuse_state("its rows were filled otherwise");
    }
  }

 private:
  struct Room {
    int64_t free;
    uint64_t first;  // the number of the row's first input
  };
  // A place between two inputs, or `used` values into one.
  struct Moment {
    Position input;
    uint64_t taken = 0;
    int64_t used = 0;
    uint64_t given = 0;
    std::vector<Room> rooms;
  };
  struct OpenRow {
    PendingRow content;
    Moment opened;
  };

  bool is_inside_sequence() const { return used_ < sequence_.length; }

  Moment now() const {
    if (is_inside_sequence()) return {sequence_.before, taken_ - 1, used_, given_, rooms_};
    return {packer_.input().position(), taken_, 0, given_, rooms_};
  }

  bool next(Item& item, Driver& driver) override {
    while (true) {
      if (is_inside_sequence()) {
        if (const std::optional<size_t> leaving = place_piece()) return release(*leaving, item);
      } else if (!rooms_.empty() && taken_ - rooms_.front().first >= kLongestOpen) {
        return release(0, item);
      } else if (!take_input(driver)) {
        return !open_.empty() && release(0, item);
      } else if (sequence_.origin.failure() != nullptr) {
        item = std::move(sequence_.origin);
        ++given_;
        return true;
      }
    }
  }

  bool take_input(Driver& driver) {
    if (!packer_.pull(sequence_, driver)) return false;
    ++taken_;
    used_ = 0;
    if (sequence_.length > 0) {
      drought_.note_output();
    } else if (sequence_.origin.failure() == nullptr) {
      drought_.note_input(sequence_.origin);
    }
    return true;
  }

  // Returns a row that must leave: one that is now full, or the fullest if there was no room.
  std::optional<size_t> place_piece() {
    const int64_t count = std::min(length_, sequence_.length - used_);
    const auto fit = [count](const Room& room) {
      return room.free < count ? INT64_MAX : room.free;
    };
    auto best = std::ranges::min_element(rooms_, {}, fit);
    if (best == rooms_.end() || best->free < count) {
      if (rooms_.size() == kOpenRows) {
        return std::ranges::min_element(rooms_, {}, &Room::free) - rooms_.begin();
      }
      open_.push_back({{}, now()});
      best = rooms_.insert(rooms_.end(), {length_, taken_ - 1});
    }
    const size_t index = best - rooms_.begin();
    packer_.append(open_[index].content, sequence_, used_, count);
    used_ += count;
    best->free -= count;
    return best->free == 0 ? std::optional(index) : std::nullopt;
  }

  bool release(size_t index, Item& item) {
    item = packer_.to_item(std::move(open_[index].content));
    open_.erase(open_.begin() + static_cast<ptrdiff_t>(index));
    rooms_.erase(rooms_.begin() + static_cast<ptrdiff_t>(index));
    ++given_;
    uint64_t held = 0;
    for (const OpenRow& row : open_) held += row.content.bytes();
    lease_.resize(held);
    setup_.meter.pooled_bytes.set(held);
    return true;
  }

  Packer packer_;
  const int64_t length_;
  DroughtGuard drought_;
  Lease lease_;
  // The open rows, oldest first. Their rooms lie apart, since each input looks at all of those.
  std::vector<OpenRow> open_;
  std::vector<Room> rooms_;
  Sequence sequence_;  // the latest input
  int64_t used_ = 0;   // of its values
  uint64_t taken_ = 0;
  uint64_t given_ = 0;  // rows and failures, since this run began
};

}  // namespace

Stage& pack_whole_stage(const StageSetup& setup, Stage& input, const PackOptions& options) {
  return setup.runtime.make<PackWholeStage>(setup, input, options);
}

}  // namespace feedline
