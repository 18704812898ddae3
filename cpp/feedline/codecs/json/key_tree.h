// The parts of a JSON object that some key paths can lead to.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace feedline::json {

// Lists are passed through. The path "a/b" leads to the key "a/b", and also to "b" inside "a".
class KeyTree {
 public:
  // The tree that has every key, at any depth.
  static const KeyTree& everything();

  void add(std::string_view path);

  // What is wanted inside the member `key`; null if no path leads to that member.
  const KeyTree* find(std::string_view key) const;

 private:
  std::string name_;
  std::vector<KeyTree> children_;  // sorted by their names, which hold no slash
  bool has_everything_ = false;
};

}  // namespace feedline::json
