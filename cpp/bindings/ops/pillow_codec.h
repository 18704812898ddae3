// Pillow as the decoder of last resort.
#pragma once

#include <memory>

#include "feedline/ops/images/decode_image.h"

namespace feedline::bindings {

// It takes the GIL for each image.
std::shared_ptr<const ImageCodec> pillow_codec();

}  // namespace feedline::bindings
