// From JSON lines to serialised Examples, for `feedline pack`. docs/command-line.md has the rules.
#pragma once

#include <functional>
#include <map>

#include "feedline/codecs/example/encoder.h"
#include "feedline/codecs/json/selection.h"

namespace feedline::json {

// Gives each key one kind in all lines: 3 is a float if another line has 3.5 there, and so is [].
// But whole numbers that float32 would change, such as 123456789.0, make their key int64.
//
// It goes by the lines so far. If a later line shows that it guessed wrongly, `must_repeat` turns
// true: then call `settle`, and give it all lines again.
class ExampleMaker {
 public:
  // Unless `may_round`, a number that float32 would change by whole units is an error.
  explicit ExampleMaker(bool may_round = false) : may_round_(may_round) {}

  // The view lasts until the next call.
  std::string_view make(std::string_view line);

  bool must_repeat() const { return must_repeat_; }
  void settle();

 private:
  struct KeyFacts {
    std::optional<DType> kind;
    bool used = false;  // a feature was written by what was known of the kind
    bool all_whole = true;
    bool outgrows_float32 = false;
    uint64_t last_line = 0;
  };

  void add_members(const Selection& objects, const std::string& prefix);
  Dict feature_lists(const Node& lists);
  Array feature(Selection& values, KeyFacts& facts);
  void learn(KeyFacts& facts, const Selection& values);
  void learn_kind(KeyFacts& facts, DType own);

  bool may_round_;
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
