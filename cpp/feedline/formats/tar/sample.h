// A WebDataset sample: the adjacent members of a tar whose names share a key. It travels as one
// buffer, so that it can be shuffled as any record is. Those bytes never leave the process.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedline/memory/bytes.h"

namespace feedline::tar {

inline constexpr std::string_view kKeyField = "__key__";

// The two parts of a member's name: "a/b.c/d.seg.PNG" has the key "a/b.c/d" and the field
// "seg.png".
struct SampleName {
  // Nothing for a name that belongs to no sample: one without a dot, a hidden file such as macOS
  // leaves, or one whose first component is like "__meta__".
  static std::optional<SampleName> of(std::string_view path);

  std::string key;
  std::string field;
};

struct Field {
  std::string name;
  Buffer data;  // null if it was not read
};

struct FieldView {
  std::string_view name;
  std::string_view data;
};

// Packs the key as a first field, named `kKeyField`. A field that was not read keeps only its name.
Buffer pack_sample(std::string_view key, std::span<const Field> fields);

// Views of `packed`. Rejects bytes that `pack_sample` cannot have made.
std::vector<FieldView> unpack_sample(std::string_view packed);

}  // namespace feedline::tar
