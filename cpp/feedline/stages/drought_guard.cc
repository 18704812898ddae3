#include "feedline/stages/drought_guard.h"

namespace feedline {
namespace {

// A pool holds an element back for at most nine times its size. After twice that, all that was in
// the pools when the drought began has left.
constexpr uint64_t kPoolsToWait = 18;

// Neighbouring epochs blend, so it takes three to be sure that a whole one has gone by.
constexpr uint32_t kEpochsToBeSure = 3;

}  // namespace

DroughtGuard::DroughtGuard(const StageSetup& setup, Patience patience)
    : patience_(patience),
      repeating_sources_(setup.endless ? setup.endless->repeating_sources : 0),
      unwatched_(setup.endless ? patience.least + kPoolsToWait * setup.endless->pooled
                               : UINT64_MAX) {}

void DroughtGuard::watch(const Item& item) {
  if (dropped_ == unwatched_ + 1) {
    sources_.clear();
    barren_sources_ = 0;
  }
  EpochsSeen& seen = sources_.try_emplace(item.stream(), EpochsSeen{item.epoch}).first->second;
  if (!seen.has_a_whole_one && item.epoch >= seen.first + kEpochsToBeSure) {
    seen.has_a_whole_one = true;
    ++barren_sources_;
  }
  if (barren_sources_ == 0) return;
  if (repeating_sources_ > 0 && barren_sources_ >= repeating_sources_) {
    reject("a whole epoch gave no element, so this endless stream would never give one");
  }
  if (dropped_ >= patience_.most) {
    reject(dropped_, " ", patience_.inputs,
           " in a row gave no element, over several epochs, so it "
           "seems that this endless stream would never give one");
  }
}

}  // namespace feedline
