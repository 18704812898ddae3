// What streams and queues carry: bytes, arrays, ragged arrays, and dicts and tuples of these.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "feedline/value/array.h"

namespace feedline {

class Value;

// Rows that differ in their first axis: row i is values[row_splits[i] : row_splits[i + 1]].
struct Ragged {
  Ragged(Value values, Array row_splits);

  int64_t length() const { return row_splits.shape()[0] - 1; }
  const Value& values() const { return boxed.front(); }
  Value& values() { return boxed.front(); }

  std::vector<Value> boxed;  // exactly one: an Array or another Ragged
  Array row_splits;          // int64, from 0 to the length of the values, never falling
};

// Shared by all the dicts that one parser makes, so that no key is copied for each record.
using Keys = std::shared_ptr<const std::vector<std::string>>;

inline Keys make_keys(std::vector<std::string> names) {
  return std::make_shared<const std::vector<std::string>>(std::move(names));
}

struct Dict {
  // Null if there is no such key.
  const Value* find(std::string_view key) const;
  // Replaces the entry, or adds it at the end.
  void set(std::string_view key, Value value);

  Keys keys;
  std::vector<Value> items;
};

struct Tuple {
  std::vector<Value> items;
  bool is_list = false;  // the items are rows that are not stacked, and not the parts of one row
};

class Value {
 public:
  // Deeper nesting than this is refused on the way in, which bounds every recursion over values.
  static constexpr int kMaxDepth = 100;

  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Value(Bytes bytes) : content_(std::move(bytes)) {}
  Value(Array array);  // a string array without axes becomes `Bytes`
  Value(Ragged ragged) : content_(std::move(ragged)) {}
  Value(Dict dict) : content_(std::move(dict)) {}
  Value(Tuple tuple) : content_(std::move(tuple)) {}
  // NOLINTEND(google-explicit-constructor)

  // Null if it holds something else.
  template <class T>
  T* get() {
    return std::get_if<T>(&content_);
  }
  template <class T>
  const T* get() const {
    return std::get_if<T>(&content_);
  }

  // These reject any other kind of value. `Bytes` count as a string array without axes.
  const Bytes& as_bytes() const;
  Array as_array() const;

  // The items of a dict or tuple; null for a leaf.
  std::vector<Value>* children();
  const std::vector<Value>* children() const { return const_cast<Value*>(this)->children(); }
  // The key of a child, or its index as text.
  std::string child_name(size_t index) const;

  // The value at a key path: "a/b" is the flat key "a/b", or "b" inside "a"; "0" is a tuple's first
  // item; "" is the value itself. `find` gives null where `at` rejects, listing the keys there are.
  // An object on the way is opened.
  Value* find(std::string_view path);
  Value& at(std::string_view path);
  const Value& at(std::string_view path) const { return const_cast<Value*>(this)->at(path); }

 private:
  std::variant<Bytes, Array, Ragged, Dict, Tuple> content_;
};

// For messages: "bytes", "an int64 array of shape (2,)", "a dict with the keys 'a', 'b'".
std::string to_string(const Value& value);

// Calls `visit(leaf)` for everything in `value` that is not a dict or tuple.
template <class V, class Visit>
void for_each_leaf(V& value, Visit&& visit) {
  if (auto* children = value.children()) {
    for (auto& child : *children) for_each_leaf(child, visit);
  } else {
    visit(value);
  }
}

// Copies the arrays that share a buffer or use only part of it, so a user may write to them all.
void make_exclusive(Value& value);
void make_exclusive(Array& array);
bool is_exclusive(const Array& array);

}  // namespace feedline
