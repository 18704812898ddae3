// From JSON lines to serialised Examples, for `feedline pack`. docs/command-line.md has the rules.
#pragma once

#include <functional>
#include <map>

#include "feedline/codecs/example/encoder.h"
#include "feedline/codecs/json/selection.h"

namespace feedline::json {

// Gives each key one kind in all lines: 3 is a float if another line has 3.5 there, and so is [].
//
// It goes by the lines so far. If a later line shows that it guessed wrongly, `must_repeat` turns
// true: then call `settle`, and give it all lines again.
class ExampleMaker {
 public:
  // The view lasts until the next call.
  std::string_view make(std::string_view line);

  bool must_repeat() const { return must_repeat_; }
  void settle();

  // The keys with a number above 2^24 that float32 changed, sorted.
  std::vector<std::string> rounded_keys() const;

 private:
  struct KeyFacts {
    std::optional<DType> kind;
    bool used = false;  // a feature was written by what was known of the kind
    bool rounded = false;
    uint64_t last_line = 0;
  };

  void add_members(const Selection& objects, const std::string& prefix);
  Dict feature_lists(const Node& lists);
  Array feature(Selection& values, KeyFacts& facts);
  void learn_kind(KeyFacts& facts, DType own);

  ExampleEncoder encoder_;
  std::map<std::string, KeyFacts, std::less<>> keys_;
  bool settled_ = false;
  bool must_repeat_ = false;
  uint64_t line_ = 0;

  // About the current line:
  GapBudget budget_;
  std::vector<std::string_view> names_;  // views of the keys of `keys_`
  Value features_ = Dict{make_keys({}), {}};
  Bytes payload_;
};

}  // namespace feedline::json
