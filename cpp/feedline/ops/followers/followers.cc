#include "feedline/ops/followers/followers.h"

#include <algorithm>

#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/followers/kinds.h"
#include "feedline/value/cast.h"
#include "feedline/value/gather.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

void refuse_swapped_axes(const Trail& trail) {
  for (const auto& event : trail.events) {
    const auto* permute = std::get_if<Trail::Permute>(&event);
    if (permute != nullptr && permute->op->swaps_height_and_width()) {
      reject("nothing can follow an image through Transpose(", permute->op->axes(),
             "), which exchanges its height and width; give it a map without follow or masks");
    }
  }
}

// Rows that must go from the value at `key`.
struct RowFilter {
  const std::string& key;
  const std::string& boxes_key;
  int64_t boxes;
  std::vector<uint64_t> kept;
};

void filter_rows(const RowFilter& filter, Value& value) {
  const int64_t rows = row_count(value);
  if (rows != filter.boxes) {
    reject("it has ", rows, " rows, but per_box needs one for each of the ", filter.boxes,
           " boxes in '", filter.boxes_key, "'");
  }
  if (std::ssize(filter.kept) == rows) return;
  Value kept = gather_rows(value, filter.kept);
  if (auto* array = kept.get<Array>()) array->set_varlen(value.get<Array>()->varlen());
  value = std::move(kept);
}

// `lists` with the numbers of `array`, which has as many.
Value with_numbers(const Value& lists, const Array& array) {
  const auto* ragged = lists.get<Ragged>();
  if (ragged == nullptr) return array.reshaped(lists.as_array().shape());
  return Ragged(with_numbers(ragged->values(), array), ragged->row_splits);
}

// They stay lists, since an empty one does not tell the shape that it would need in a batch.
Value follow_listed_keypoints(const Trail& trail, const Keypoints& kind, const Value& lists) {
  const Array points = even_array(lists);
  return with_numbers(
      lists, follow_keypoints(trail, kind, points.size() > 0 ? points : points.reshaped({0})));
}

// Rows are dropped last, since a `per_box` key may be a follower too.
void follow_events(const Trail& trail, std::span<const Follower> followers, Value& element) {
  std::vector<RowFilter> filters;
  for (const Follower& follower : followers) {
    Value& value = element.at(follower.key);
    // The views of an earlier op are past all geometry.
    if (trail.events.empty() && value.get<Dict>() != nullptr) continue;
    const bool is_lists = value.get<Ragged>() != nullptr;
    bool varlen = is_lists || (value.get<Array>() != nullptr && value.get<Array>()->varlen());
    under_key(follower.key, [&] {
      refuse_swapped_axes(trail);
      if (const auto* mask = std::get_if<Mask>(&follower.kind)) {
        if (is_lists) varlen = mask->instances;
        value = follow_mask(trail, *mask, is_lists ? even_array(value) : value);
      } else if (const auto* keypoints = std::get_if<Keypoints>(&follower.kind)) {
        value = is_lists ? follow_listed_keypoints(trail, *keypoints, value)
                         : follow_keypoints(trail, *keypoints, value);
      } else {
        const auto& kind = std::get<Boxes>(follower.kind);
        const auto [boxes, kept] = follow_boxes(trail, kind, is_lists ? even_array(value) : value);
        filters.push_back({follower.key, follower.key, boxes.shape()[0], kept});
        for (const std::string& key : kind.per_box) {
          filters.push_back({key, follower.key, boxes.shape()[0], kept});
        }
        value = boxes;
      }
    });
    if (auto* array = value.get<Array>()) array->set_varlen(varlen);
  }
  for (const RowFilter& filter : filters) {
    Value& value = element.at(filter.key);
    under_key(filter.key, [&] { filter_rows(filter, value); });
  }
}

Value stack_views(const std::vector<Value>& elements, const FollowedKey& followed) {
  std::vector<Value> rows;
  rows.reserve(elements.size());
  for (const Value& element : elements) {
    auto* array = rows.emplace_back(element.at(followed.key)).get<Array>();
    if (array != nullptr && followed.per_box) array->set_varlen(true);
  }
  return under_key(followed.key, [&] { return stack(rows); });
}

void follow_branches(const Trail& trail, std::span<const Follower> followers, Value& element) {
  const std::vector<FollowedKey> keys = followed_keys(followers);
  std::vector<std::string> names;
  std::vector<std::vector<Value>> entries(keys.size());
  for (const Trail::Branch& branch : trail.branches) {
    names.emplace_back(branch.name);
    std::vector<Value> copies(branch.views.size(), element);
    for (size_t i = 0; i < copies.size(); ++i) follow(branch.views[i], followers, copies[i]);
    for (size_t k = 0; k < keys.size(); ++k) {
      entries[k].push_back(branch.stacked ? stack_views(copies, keys[k])
                                          : copies[0].at(keys[k].key));
    }
  }
  const Keys shared_names = make_keys(std::move(names));
  for (size_t k = 0; k < keys.size(); ++k) {
    element.at(keys[k].key) = Dict{shared_names, std::move(entries[k])};
  }
}

}  // namespace

std::vector<FollowedKey> followed_keys(std::span<const Follower> followers) {
  std::vector<FollowedKey> keys;
  for (const Follower& follower : followers) {
    if (const auto* boxes = std::get_if<Boxes>(&follower.kind)) {
      keys.push_back({follower.key, true});
      for (const std::string& key : boxes->per_box) keys.push_back({key, true});
    }
  }
  for (const Follower& follower : followers) {
    if (std::ranges::count(keys, follower.key, &FollowedKey::key) == 0) {
      keys.push_back({follower.key, false});
    }
  }
  return keys;
}

void follow(const Trail& trail, std::span<const Follower> followers, Value& element) {
  const std::vector<FollowedKey> keys = followed_keys(followers);
  // Whole coordinates come out as float32 and others as float64, which must still batch together.
  std::vector<bool> yields;
  for (const FollowedKey& followed : keys) {
    const auto* array = converted_at(element, followed.key).get<Array>();
    yields.push_back(array != nullptr && array->yields());
  }
  follow_events(trail, followers, element);
  for (size_t i = 0; i < keys.size(); ++i) {
    Value& value = element.at(keys[i].key);
    forget_literals(value);
    if (auto* array = value.get<Array>()) array->set_yields(yields[i]);
  }
  if (!trail.branches.empty()) follow_branches(trail, followers, element);
}

Coordinates::Coordinates(const Array& numbers)
    : wide_(DType::kFloat64, numbers.shape()),
      dtype_(numbers.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32) {
  cast_into(numbers, wide_);
  round();
}

void Coordinates::round() {
  if (dtype_ == DType::kFloat64) return;
  for (double& number : items()) number = static_cast<float>(number);
}

Array Coordinates::result() const { return cast(wide_, dtype_); }

}  // namespace feedline
