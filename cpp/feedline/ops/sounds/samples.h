// What the ops on sound take.
#pragma once

#include "feedline/base/error.h"
#include "feedline/value/cast.h"
#include "feedline/value/value.h"

namespace feedline {

// As float32. `wanted` is for the message.
inline Array as_floats(const Value& input, size_t least_rank, size_t most_rank,
                       std::string_view wanted) {
  const auto* array = input.get<Array>();
  if (array == nullptr || !is_float(array->dtype()) || array->rank() < least_rank ||
      array->rank() > most_rank) {
    reject("expected ", wanted, ", got ", input);
  }
  return array->dtype() == DType::kFloat32 ? *array : cast(*array, DType::kFloat32);
}

inline Array as_samples(const Value& input) {
  return as_floats(input, 1, 2, "float samples of shape [T] or [T, channels], as from DecodeAudio");
}

}  // namespace feedline
