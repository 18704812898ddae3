#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/image_op.h"

namespace feedline {

OpPtr make_random_flip(double probability, bool vertical) {
  return make_image_op([=](Picture& picture, Random& random) {
    const size_t flips = random.uniform() < probability ? 1 : 0;
    picture.move(std::vector<Edit>(flips, edit::Flip{vertical}));
  });
}

}  // namespace feedline
