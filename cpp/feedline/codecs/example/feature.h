// One Feature message, and the maps that hold them.
//
//   Example         {1: Features}
//   SequenceExample {1: Features, 2: FeatureLists}
//   Features        {1: repeated {1: key, 2: Feature}}
//   FeatureLists    {1: repeated {1: key, 2: {1: repeated Feature}}}
//   Feature         {one of 1: bytes list, 2: float list, 3: int64 list}, each {1: repeated value}
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "feedline/codecs/example/wire.h"
#include "feedline/value/value.h"

namespace feedline {

inline constexpr uint32_t kFeaturesField = 1;
inline constexpr uint32_t kFeatureListsField = 2;

// A Feature's values, still encoded, as views into the record. Reuse one to avoid allocating.
class Feature {
 public:
  // Each replaces what it held, and follows protobuf: lists of one kind join, and another kind
  // starts afresh.
  void read(std::string_view feature);
  void read_entry(std::string_view entry);

  // kString, kFloat32 or kInt64; nothing if the Feature has no kind.
  std::optional<DType> kind() const { return kind_; }
  // Rejects a Feature of another kind. One without a kind passes.
  void require(DType dtype) const;

  // This and `decode` reject malformed values.
  size_t count() const;

  // Writes to `out` from the item `start` on, as far as it reaches, and returns `count()`. It may
  // overwrite the items after its own. Strings share `owner`, which holds the record.
  size_t decode(const Buffer& owner, const Array& out, size_t start) const;

  // All values in one axis. Without a kind that is an empty float32 array.
  Array values(const Buffer& owner) const;

 private:
  void merge(std::string_view feature);

  std::optional<DType> kind_;
  std::vector<std::string_view> runs_;  // of packed numbers; or one for each string
};

// The key of a map entry; the last, if it has several.
std::string_view entry_key(std::string_view entry);

// Calls `visit(key, entry)` for each entry of the map in the record's field `map_field`. A key may
// come again, and then the last entry counts.
template <class Visit>
void for_each_entry(std::string_view record, uint32_t map_field, Visit&& visit) {
  for_each_field(record, map_field, [&](std::string_view map) {
    for_each_field(map, 1, [&](std::string_view entry) { visit(entry_key(entry), entry); });
  });
}

template <class T>
Dict dict_of(std::map<std::string_view, T> entries) {
  std::vector<std::string> keys;
  std::vector<Value> items;
  for (auto& [key, value] : entries) {
    keys.emplace_back(key);
    items.emplace_back(std::move(value));
  }
  return {make_keys(std::move(keys)), std::move(items)};
}

// Rejects a record for lacking `what`, and lists the keys that its map does have.
[[noreturn]] void refuse_missing(std::string_view what, std::string_view record, uint32_t map_field,
                                 std::string_view advice);

}  // namespace feedline
