#include "feedline/codecs/tfds/tensor_bytes.h"

#define ZLIB_CONST
#include <zlib.h>

#include "feedline/base/wait.h"
#include "feedline/value/stack.h"

namespace feedline::tfds {
namespace {

// For all steps of one feature together. It is also the most that protobuf lets a record hold.
constexpr size_t kMostInflatedBytes = (size_t{1} << 31) - 1;

// Grows as bytes arrive, and stops as soon as there are more than `most`.
std::string inflate_up_to(std::string_view compressed, size_t most) {
  z_stream stream = {};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.avail_in = compressed.size();
  std::string raw;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= most) {
    Interrupt::check();
    raw.resize(std::min(most + 1, 2 * (raw.size() + compressed.size()) + 1024));
    stream.next_out = reinterpret_cast<Bytef*>(raw.data()) + stream.total_out;
    stream.avail_out = raw.size() - stream.total_out;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_OK && status != Z_STREAM_END) reject("the tensor is not a whole zlib stream");
  raw.resize(stream.total_out);
  return raw;
}

Array from_raw(std::string_view raw, DType dtype, const Shape& shape) {
  const size_t size = item_size(dtype);
  if (raw.size() % size != 0)
    reject(raw.size(), " bytes are no whole number of ", dtype, " values");
  return array_of_raw(raw, dtype, shape.resolved(raw.size() / size));
}

Array from_zlib(std::string_view compressed, DType dtype, const Shape& shape, size_t& budget) {
  const bool known = std::ranges::count(shape, -1) == 0;
  const size_t needed = known ? shape.count() * item_size(dtype) : 0;
  std::string raw;
  if (needed <= budget) raw = inflate_up_to(compressed, known ? needed : budget);
  if (std::max(needed, raw.size()) > budget) {
    fail(Code::kResourceExhausted,
         "the tensor would inflate to 2 GiB or more, which is the limit; ",
         "leave it out with select");
  }
  if (known && raw.size() > needed) reject("the tensor inflates to more than its shape ", shape);
  budget -= raw.size();
  return from_raw(raw, dtype, shape);
}

Shape stored_shape(const Array& shapes, size_t step, const Shape& declared) {
  const size_t rank = declared.rank();
  const Shape shape(shapes.items<int64_t>().subspan(step * rank, rank));
  const auto fits = [](int64_t size, int64_t wanted) {
    return size >= 0 && (wanted == -1 || wanted == size);
  };
  if (!std::ranges::equal(shape, declared, fits)) {
    reject("the tensor has the shape ", shape, ", but features.json says ", declared);
  }
  return shape;
}

Value stack_steps(std::vector<Value> steps) {
  const Shape first = steps.front().get<Array>()->shape();
  bool ragged = false;
  for (const Value& step : steps) {
    const Shape& shape = step.get<Array>()->shape();
    if (shape == first) continue;
    if (shape.without_first() != first.without_first()) {
      reject("steps of the shapes ", first, " and ", shape, " fit neither an array nor a Ragged");
    }
    ragged = true;
  }
  for (Value& step : steps) step.get<Array>()->set_varlen(ragged);
  return stack(steps);
}

}  // namespace

Value TensorBytes::decode(const Array& strings, const Array* shapes) const {
  if (shapes != nullptr && shapes->size() != strings.size() * shape.rank()) {
    reject("there are ", strings.size(), " tensors, but their shapes are ", Value(*shapes));
  }
  size_t budget = kMostInflatedBytes;
  std::vector<Value> steps;
  for (const Bytes& string : strings.items<Bytes>()) {
    const Shape own = shapes != nullptr ? stored_shape(*shapes, steps.size(), shape) : shape;
    steps.emplace_back(compressed ? from_zlib(string.view(), dtype, own, budget)
                                  : from_raw(string.view(), dtype, own));
  }
  if (steps.empty()) return Array(dtype, Shape{0} + unknown_as_zero(shape));
  return strings.rank() == 0 ? std::move(steps.front()) : stack_steps(std::move(steps));
}

Shape unknown_as_zero(Shape shape) {
  for (size_t axis = 0; axis < shape.rank(); ++axis)
    shape[axis] = std::max<int64_t>(shape[axis], 0);
  return shape;
}

}  // namespace feedline::tfds
