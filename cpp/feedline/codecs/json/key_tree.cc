#include "feedline/codecs/json/key_tree.h"

#include <algorithm>

namespace feedline::json {

const KeyTree& KeyTree::everything() {
  static const KeyTree* const tree = [] {
    auto* made = new KeyTree;  // never destroyed, since a thread may still parse at exit
    made->has_everything_ = true;
    return made;
  }();
  return *tree;
}

void KeyTree::add(std::string_view path) {
  const std::string_view name = path.substr(0, path.find('/'));
  auto child = std::ranges::lower_bound(children_, name, std::less(), &KeyTree::name_);
  if (child == children_.end() || child->name_ != name) {
    child = children_.emplace(child);
    child->name_ = name;
  }
  if (name.size() < path.size()) child->add(path.substr(name.size() + 1));
}

const KeyTree* KeyTree::find(std::string_view key) const {
  if (has_everything_) return this;
  const std::string_view name = key.substr(0, key.find('/'));
  const auto child = std::ranges::lower_bound(children_, name, std::less(), &KeyTree::name_);
  if (child == children_.end() || child->name_ != name) return nullptr;
  return name.size() < key.size() ? child->find(key.substr(name.size() + 1)) : &*child;
}

}  // namespace feedline::json
