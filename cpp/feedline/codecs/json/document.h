// One JSON object as a tree. It takes what Python's `json` writes, so NaN and Infinity too.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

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
  };

  // Calls `visit(child)` for each item of a list or member of an object.
  template <class Visit>
  void for_each_child(Visit&& visit) const {
    for (const Node* child = this + 1; child < this + extent; child += child->extent) visit(*child);
  }

  // The member of an object, or null. As in Python, the last one counts if a key comes twice.
  const Node* member(std::string_view name) const;

  // Whether it is an object with just this member, which then is `this[1]`.
  bool is_only(std::string_view name) const {
    return kind == Kind::kObject && size == 1 && this[1].key == name;
  }

  std::string_view text() const { return {characters, size}; }

  Kind kind = Kind::kNull;
  uint32_t size = 0;     // the bytes of a string, or the children of a list or an object
  uint32_t extent = 1;   // the nodes of its subtree
  std::string_view key;  // if it is a member of an object
  union {
    int64_t integer = 0;
    double real;
    const char* characters;
  };
};

// For messages: "null", "2.5", "the string 'a'", "a list".
std::string to_string(const Node& node);

// Keeps its memory from one text to the next, unless that was large. For one thread at a time.
class Document {
 public:
  Document();
  ~Document();

  // Rejects anything but one object, in UTF-8. The nodes last until the next call.
  const Node& parse(std::string_view text);

  // The calling thread's own.
  static Document& of_thread();

 private:
  class Builder;

  std::unique_ptr<Builder> builder_;
};

}  // namespace feedline::json
