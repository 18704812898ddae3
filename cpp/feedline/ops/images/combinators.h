// Ops that are made of other ops.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/ops/op.h"

namespace feedline {

// These two split the element's generator once, whatever the ops inside them draw.
OpPtr make_random_apply(OpPtr op, double probability);
// There is a weight for each op, and at least one is positive.
OpPtr make_random_choice(std::vector<OpPtr> ops, std::vector<double> weights);

struct View {
  std::string name;
  OpPtr op;
  std::optional<int64_t> count;  // that many, stacked; at least 1
};
// From one value to a dict of what each op makes of it, all with draws of their own.
OpPtr make_views(std::vector<View> views);

template <class Offer>
void list_combinators(const Offer& offer) {
  offer("random_apply", make_random_apply);
  offer("random_choice", make_random_choice);
  offer("views", make_views);
}

}  // namespace feedline
