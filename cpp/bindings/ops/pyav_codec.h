// Containers through PyAV, which `feedline._media` drives.
#pragma once

#include "bindings/gil.h"
#include "feedline/codecs/media/container.h"

namespace feedline::bindings {

std::shared_ptr<const ContainerCodec> pyav_codec();

}  // namespace feedline::bindings
