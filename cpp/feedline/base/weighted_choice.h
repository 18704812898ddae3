// Choosing among many things by weight, at a cost that does not grow with their number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace feedline {

// Lays the weights end to end, and finds the one that a point falls on. A table of where each
// equal stretch begins makes the search a step or two on average. Immutable.
class WeightedChoice {
 public:
  // No weight may be negative. One of 0 is never chosen.
  explicit WeightedChoice(std::span<const double> weights) : ends_(weights.size()) {
    std::partial_sum(weights.begin(), weights.end(), ends_.begin());
    while (!ends_.empty() && weights[ends_.size() - 1] == 0) ends_.pop_back();
    starts_.resize(ends_.size());
    for (size_t stretch = 0, index = 0; stretch < starts_.size(); ++stretch) {
      index = search(index, static_cast<double>(stretch) / static_cast<double>(starts_.size()));
      starts_[stretch] = index;
    }
  }

  // Whether all weights are 0.
  bool is_empty() const { return ends_.empty(); }

  // `fraction` is in [0, 1).
  size_t operator()(double fraction) const {
    const auto stretch = static_cast<size_t>(fraction * static_cast<double>(starts_.size()));
    return search(starts_[std::min(stretch, starts_.size() - 1)], fraction);
  }

 private:
  size_t search(size_t index, double fraction) const {
    const double point = fraction * ends_.back();
    while (index + 1 < ends_.size() && ends_[index] <= point) ++index;
    return index;
  }

  std::vector<double> ends_;
  std::vector<size_t> starts_;
};

}  // namespace feedline
