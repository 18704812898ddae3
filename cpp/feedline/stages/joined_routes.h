// Lets a stage with several inputs hand their tickets on.
#pragma once

#include "feedline/engine/stage.h"

namespace feedline {

// The routes of all inputs, one input's after another's.
class JoinedRoutes {
 public:
  explicit JoinedRoutes(const std::vector<Stage*>& inputs) {
    if (!std::ranges::all_of(inputs, &Stage::redeemer)) return;
    std::vector<Redeemer::Route>& all = redeemer_.emplace(Redeemer{{}}).routes;
    for (const Stage* input : inputs) {
      starts_.push_back(all.size());
      std::ranges::copy(input->redeemer()->routes, std::back_inserter(all));
    }
    starts_.push_back(all.size());
  }

  // Null unless every input has tickets.
  const Redeemer* redeemer() const { return redeemer_ ? &*redeemer_ : nullptr; }

  void add_salt(size_t input, uint64_t salt) {
    if (!redeemer_) return;
    for (uint32_t route = starts_[input]; route < starts_[input + 1]; ++route) {
      redeemer_->routes[route].salts.push_back(salt);
    }
  }

  // Makes tickets of that input tickets of `redeemer`.
  void adopt(size_t input, std::span<Ticket> tickets) const {
    for (Ticket& ticket : tickets) ticket.shift_route(starts_[input]);
  }

 private:
  std::optional<Redeemer> redeemer_;
  std::vector<uint32_t> starts_;
};

}  // namespace feedline
