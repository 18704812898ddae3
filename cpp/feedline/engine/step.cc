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

}  // namespace

StepList::StepList(const StepList* earlier, const Step& last)
    : work_hash_(derive_seed(earlier != nullptr ? earlier->work_hash_ : 0, work_of(last))) {
  for (size_t i = 0; earlier != nullptr && i < earlier->steps_.size(); ++i) {
    steps_.push_back(earlier->steps_[i]);
    is_final_.push_back(earlier->is_final_[i] && !may_touch_the_same(*steps_.back(), last));
  }
  steps_.push_back(&last);
  is_final_.push_back(true);
}

bool paths_overlap(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return a.empty() || (b.starts_with(a) && (a.size() == b.size() || b[a.size()] == '/'));
}

}  // namespace feedline
