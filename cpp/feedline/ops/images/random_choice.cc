#include <utility>

#include "feedline/ops/draws.h"
#include "feedline/ops/images/combinators.h"
#include "feedline/ops/images/image_op.h"

namespace feedline {
namespace {

// Applies `op` with `random` in the place of the element's generator. An image op joins the work
// that is pending on the picture.
void apply_chosen(const Op& op, Picture& picture, Random random) {
  OpCall& call = picture.call();
  const Random outer = std::exchange(call.random, random);
  if (const auto* image_op = dynamic_cast<const ImageOp*>(&op)) {
    image_op->edit(picture);
  } else {
    const Destination* destination = std::exchange(call.destination, nullptr);
    picture.replace(op.apply(picture.value(), call));
    call.destination = destination;
  }
  call.random = outer;
}

}  // namespace

OpPtr make_random_apply(OpPtr op, double probability) {
  return make_image_op([op = std::move(op), probability](Picture& picture, Random& random) {
    if (random.uniform() < probability) apply_chosen(*op, picture, random);
  });
}

OpPtr make_random_choice(std::vector<OpPtr> ops, std::vector<double> weights) {
  return make_image_op(
      [ops = std::move(ops), weights = std::move(weights)](Picture& picture, Random& random) {
        const size_t chosen = draw_index(random, weights);
        apply_chosen(*ops[chosen], picture, random);
      });
}

}  // namespace feedline
