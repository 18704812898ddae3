#include "feedline/ops/fields.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "feedline/ops/image_context.h"

namespace feedline {
namespace {

void require_size_of_an_image(Size mask, const std::vector<Size>& images) {
  if (images.empty() || std::ranges::find(images, mask) != images.end()) return;
  reject("a mask of ", mask, " pixels cannot be cropped along with an image of ", images.front(),
         "; first resize both to one height and width");
}

}  // namespace

std::vector<std::string> Fields::all_keys() const {
  std::vector<std::string> all = keys;
  all.insert(all.end(), masks.begin(), masks.end());
  for (FollowedKey& followed : followed_keys(followers)) all.push_back(std::move(followed.key));
  return all;
}

void apply_to_fields(const Op& op, const Fields& fields, Value& element, Random& random,
                     const Destination* destination) {
  const Random start = random;
  // Returns the size at the first crop, if there was one.
  const auto apply_at = [&](const std::string& key, bool is_mask, Trail* trail) {
    ImageContext image = {is_mask, trail};
    OpCall call = {start, destination, key, &image};
    Value& value = element.at(key);
    value = under_key(key, [&] { return op.apply(value, call); });
    random = call.random;
    return image.cropped_from;
  };

  Trail trail;
  std::vector<Size> cropped_images;
  for (const std::string& key : fields.keys) {
    const bool leads = !fields.followers.empty() && &key == &fields.keys.front();
    const std::optional<Size> cropped = apply_at(key, false, leads ? &trail : nullptr);
    if (cropped && !fields.masks.empty()) cropped_images.push_back(*cropped);
  }
  for (const std::string& key : fields.masks) {
    if (const std::optional<Size> cropped = apply_at(key, true, nullptr)) {
      under_key(key, [&] { require_size_of_an_image(*cropped, cropped_images); });
    }
  }
  if (!fields.followers.empty()) follow(trail, fields.followers, element);
}

}  // namespace feedline
