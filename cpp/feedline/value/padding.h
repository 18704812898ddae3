// What the places beyond the end of a sequence hold.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

// Which end of a row's first axis is padded. Any other axis is padded at its end.
enum class PadSide : uint8_t { kRight, kLeft };

// A number for each of some key paths, and one for all others. Strings are padded with empty ones.
struct PadValues {
  // Writes the number for `key` all over `array`. Rejects one that the dtype cannot hold.
  void fill(std::string_view key, const Array& array) const;
  // Whether `by_key` has a number for it.
  bool names(std::string_view key) const;
  // Rejects a key that `element` lacks.
  void check_keys(const Value& element) const;

  std::optional<Array> others = {};  // nothing for 0
  std::vector<std::pair<std::string, Array>> by_key = {};
};

// Strings start as empty bytes. Call this once `padded` has its values: among text, it makes the
// empty ones text.
void match_empty_strings(const Array& padded);

// Whether the key path `path` is `outer`, or leads into it.
bool lies_under(std::string_view path, std::string_view outer);

// The length of an array's first axis, or an integer scalar itself. Rejects anything else.
int64_t length_of(const Value& value);

}  // namespace feedline
