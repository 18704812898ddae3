#include "feedline/ops/sounds/time_ops.h"

#include <cmath>

#include "feedline/codecs/sound/resample.h"
#include "feedline/ops/sounds/samples.h"
#include "feedline/ops/sounds/sounds.h"

namespace feedline {

RandomSpeed::RandomSpeed(const std::vector<double>& factors) {
  for (const double factor : factors) speeds_.push_back(std::llround(factor * kUnchanged));
}

Value RandomSpeed::apply(const Value& input, OpCall& call) const {
  const sound::Resampling resampling(draw(call), kUnchanged);
  Array samples = as_samples(input);
  if (resampling.changes_nothing() || samples.size() == 0) return samples;
  Shape shape = samples.shape();
  const auto channels = static_cast<int64_t>(shape.without_first().count());
  if (channels > sound::kMostChannels)
    reject("expected samples of shape [T, channels], with time first, got ", input);
  sound::check_size(shape[0], channels);
  shape[0] = resampling.output_length(shape[0]);
  Array result = call.allocate_result(DType::kFloat32, shape);
  resampling.run(samples, 0, {0, shape[0]}, result.data<float>());
  return result;
}

sound::Range RandomSlice::draw(OpCall& call, int64_t total) const {
  const int64_t length = std::min(length_, total);
  const auto begin = static_cast<int64_t>(call.random.split().below(total - length + 1));
  return {begin, begin + length};
}

// It copies, so that a short run does not keep a long recording alive.
Value RandomSlice::apply(const Value& input, OpCall& call) const {
  const auto* array = input.get<Array>();
  if (array == nullptr || array->rank() == 0) reject("expected an array to slice, got ", input);
  const sound::Range range = draw(call, array->shape()[0]);
  const Array run = array->rows(range.begin, range.end);
  Array result = call.allocate_result(run.dtype(), run.shape());
  copy_items(run.dtype(), run.data(), result.data(), run.size());
  result.set_varlen(array->varlen());
  return result;
}

OpPtr make_random_speed(const std::vector<double>& factors) {
  return std::make_shared<RandomSpeed>(factors);
}

OpPtr make_random_slice(int64_t length) { return std::make_shared<RandomSlice>(length); }

}  // namespace feedline
