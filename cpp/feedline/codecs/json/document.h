// One JSON object as a tree. It takes what Python's `json` writes, so NaN and Infinity too.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "feedline/codecs/json/key_tree.h"
#include "feedline/memory/task_memory.h"

namespace feedline::json {

inline constexpr int kMaxDepth = 1000;

// The nodes of a document lie in one array, each followed by all that it holds.
struct Node {
  enum class Kind : uint8_t {
    kNull,
    kBool,  // in `integer`
    kInteger,
    kLargeInteger,  // beyond int64; rounded, in `real`
    kReal,
    kString,
    kBadString,  // has no UTF-8 form, which matters only to whoever reads it
    kList,
    kObject,
    kRun,  // consecutive items of a list that are numbers, bools or nulls, in `scalars`
  };

  // An item of a run, in under a quarter of a node's bytes.
  struct Scalar {
    static Scalar of(const Node& node);
    Node to_node() const;

    Kind kind;
    std::array<char, 8> value;
  };

  // Calls `visit(child)` for each member of an object, or for each item or run of a list.
  template <class Visit>
  void for_each_child(Visit&& visit) const {
    for (const Node* child = this + 1; child < this + extent; child += child->extent) visit(*child);
  }

  // Calls `visit(item)` for each item of a list. One from a run lasts only for that call.
  template <class Visit>
  void for_each_item(Visit&& visit) const {
    for_each_child([&](const Node& child) {
      if (child.kind != Kind::kRun) return visit(child);
      for (const Scalar& scalar : child.run()) visit(scalar.to_node());
    });
  }

  // The member of an object, or null. As in Python, the last one counts if a key comes twice.
  const Node* member(std::string_view name) const;

  // Whether it is an object with just this member, which then is `this[1]`.
  bool is_only(std::string_view name) const {
    return kind == Kind::kObject && size == 1 && extent > 1 && this[1].key == name;
  }

  std::string_view text() const { return {characters, size}; }
  std::span<const Scalar> run() const { return {scalars, size}; }

  Kind kind = Kind::kNull;
  uint32_t size = 0;     // the bytes of a string, or the items or members that the text has
  uint32_t extent = 1;   // the nodes of its subtree
  std::string_view key;  // if it is a member of an object
  union {
    int64_t integer = 0;
    double real;
    const char* characters;
    const Scalar* scalars;
  };
};

inline Node::Scalar Node::Scalar::of(const Node& node) {
  Scalar scalar = {node.kind, {}};
  std::memcpy(scalar.value.data(), &node.integer, sizeof value);
  return scalar;
}

inline Node Node::Scalar::to_node() const {
  Node node;
  node.kind = kind;
  std::memcpy(&node.integer, value.data(), sizeof value);
  return node;
}

// For messages: "null", "2.5", "the string 'a'", "a list".
std::string to_string(const Node& node);

// A short text borrows memory that its thread keeps. A long one is charged to the running task, and
// so may wait for room.
class Document {
 public:
  // Rejects anything but one object, in UTF-8. All of the text is checked, but only what is
  // `wanted` is kept. The root's other members are there too, but hold nothing.
  explicit Document(std::string_view text, const KeyTree& wanted = KeyTree::everything());
  ~Document();

  const Node& root() const { return *root_; }

 private:
  class Builder;

  static std::unique_ptr<Builder>& spare_builder();

  std::optional<LibraryMemory> long_text_;
  std::unique_ptr<Builder> builder_;
  const Node* root_;
};

}  // namespace feedline::json
