// The extension types that give lists a shape.
#pragma once

#include "feedline/formats/arrow/field.h"

namespace feedline {

// If `schema` is a tensor of Arrow or of the package `datasets`, notes its shape in `field`, which
// was made from it. Throws kInvalidArgument if the shape does not suit the lists.
void add_tensor_shape(const ArrowSchema& schema, ArrowField& field);

}  // namespace feedline
