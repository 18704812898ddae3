#include "feedline/engine/step.h"

#include <algorithm>

namespace feedline {
namespace {

bool may_touch_the_same(const Step& a, const Step& b) {
  return a.keys().empty() || b.keys().empty() ||
         std::ranges::find_first_of(a.keys(), b.keys(), paths_overlap) != a.keys().end();
}

// A step that takes no columns is run for each row by itself, so only its keys concern the others.
uint64_t work_of(const Step& step) {
  if (step.takes_columns()) return step.work_id;
  uint64_t hash = UINT64_MAX;
  for (const std::string& key : step.keys())
    hash = derive_seed(hash, std::hash<std::string>()(key));
  return hash;
}

std::vector<const Step*> followed_by(std::vector<const Step*> steps, const Step& last) {
  steps.push_back(&last);
  return steps;
}

}  // namespace

StepList::StepList(const StepList* earlier, const Step& last)
    : StepList(followed_by(earlier != nullptr ? earlier->steps_ : std::vector<const Step*>(), last),
               /*knows_rest=*/false) {}

StepList::StepList(std::vector<const Step*> steps, bool knows_rest) : steps_(std::move(steps)) {
  for (auto step = steps_.begin(); step != steps_.end(); ++step) {
    const auto touches = [&](const Step* later) { return may_touch_the_same(**step, *later); };
    is_final_.push_back(std::none_of(step + 1, steps_.end(), touches));
    work_hash_ = derive_seed(work_hash_, work_of(**step));
    if (!first_run_step_ && (*step)->takes_runs()) first_run_step_ = step - steps_.begin();
  }
  if ((knows_rest || first_run_step_) && steps_.size() > 1) {
    rest_.reset(new StepList({steps_.begin() + 1, steps_.end()}, /*knows_rest=*/true));
  }
}

const StepList* StepList::joined(const StepList* earlier, const StepList* later) {
  if (earlier == nullptr || later == nullptr) return earlier != nullptr ? earlier : later;
  const std::lock_guard lock(earlier->mutex_);
  std::unique_ptr<const StepList>& list = earlier->joined_[later];
  if (!list) {
    std::vector<const Step*> steps = earlier->steps_;
    steps.insert(steps.end(), later->steps_.begin(), later->steps_.end());
    list.reset(new StepList(std::move(steps), /*knows_rest=*/false));
  }
  return list.get();
}

bool paths_overlap(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return a.empty() || (b.starts_with(a) && (a.size() == b.size() || b[a.size()] == '/'));
}

}  // namespace feedline
