#include "feedline/ops/fields.h"

#include <utility>

#include "feedline/ops/image_context.h"
#include "feedline/value/evening.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

// All get the same draws, as the frames of a clip do.
Value apply_to_each(const Op& op, const Value& images, OpCall& call) {
  if (trail_of(call) != nullptr) reject("nothing can follow images of several sizes");
  const Random start = call.random;
  call.destination = nullptr;
  std::vector<Value> results(row_count(images));
  for (int64_t i = 0; Value & result : results) {
    call.random = start;
    try {
      result = op.apply(row_of(images, i++), call);
    } catch (Error& error) {
      error.reason = concat("frame ", i - 1, ": ", error.reason);
      throw;
    }
  }
  return from_list(std::move(results));
}

Value apply_to_images(const Op& op, const Value& images, OpCall& call) {
  if (images.get<Ragged>() != nullptr) {
    Array pixels = even_array(images);
    pixels.set_varlen(false);
    return apply_to_images(op, pixels, call);
  }
  const auto* array = images.get<Array>();
  const bool is_empty = array != nullptr && array->shape() == Shape{0};
  if (const auto* tuple = images.get<Tuple>(); tuple != nullptr && tuple->is_list)
    return apply_to_each(op, images, call);
  if (!is_empty && (array == nullptr || array->dtype() != DType::kString))
    return op.apply(images, call);
  // Whether files are the frames of a clip shows only when they are decoded.
  const Random start = call.random;
  try {
    return op.apply(is_empty ? Array(DType::kString, {0}) : images, call);
  } catch (const Error& error) {
    if (error.code != Code::kInvalidArgument || trail_of(call) != nullptr) throw;
  }
  call.random = start;
  return is_empty ? Array(DType::kUint8, {0}) : apply_to_each(op, images, call);
}

}  // namespace

std::vector<std::string> Fields::all_keys() const {
  std::vector<std::string> all = keys;
  for (FollowedKey& followed : followed_keys(followers)) all.push_back(std::move(followed.key));
  return all;
}

void apply_to_fields(const Op& op, const Fields& fields, Value& element, Random& random,
                     const Destination* destination) {
  const Random start = random;
  Trail trail;
  for (const std::string& key : fields.keys) {
    const bool leads = !fields.followers.empty() && &key == &fields.keys.front();
    ImageContext image = {.trail = leads ? &trail : nullptr};
    OpCall call = {start, destination, key, &image};
    Value& value = converted_at(element, key, fields.are_images ? Need::kImages : Need::kArrays);
    value = under_key(key, [&] {
      return fields.are_images ? apply_to_images(op, value, call) : op.apply(value, call);
    });
    forget_literals(value);
    random = call.random;
  }
  if (!fields.followers.empty()) follow(trail, fields.followers, element);
}

}  // namespace feedline
