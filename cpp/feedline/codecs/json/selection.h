// The values that a key path leads to in a JSON object.
//
// A feature is one flat list. So lists of equally long lists are flattened, and as in TFDS a list
// of objects gives a list for each key. Where one of those objects lacks the key, or has null or an
// empty list there, the list has a gap.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "feedline/codecs/json/document.h"
#include "feedline/value/array.h"

namespace feedline::json {

// A few bytes of text can ask for very many gaps, so those of one object are limited.
class GapBudget {
 public:
  static constexpr size_t kMostGaps = size_t{1} << 24;

  // Throws kResourceExhausted once there are more than that.
  void spend(size_t gaps);

 private:
  size_t spent_ = 0;
};

class Selection {
 public:
  Selection() = default;
  explicit Selection(const Node* node) { reset(node); }

  // Starts over from one node, or from nothing, and keeps its memory.
  void reset(const Node* node);

  // The number of items, gaps included.
  size_t size() const { return size_; }
  // The one item, or null for a gap, while no list has been flattened.
  const Node* only() const { return items_.front(); }

  // Whether `test(item)` holds for any item, in order. Null stands for a gap. A number or a bool
  // may last only for its call.
  template <class Test>
  bool any_of(Test&& test) const {
    for (const Node* item : items_) {
      if (item == nullptr || item->kind != Node::Kind::kRun) {
        if (test(item)) return true;
        continue;
      }
      for (const Node::Scalar& scalar : item->run()) {
        const Node node = scalar.to_node();
        if (test(node.kind != Node::Kind::kNull ? &node : nullptr)) return true;
      }
    }
    return false;
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    any_of([&](const Node* item) {
      visit(item);
      return false;
    });
  }

  // The lengths of the lists that have been flattened, outermost first.
  const std::vector<int64_t>& lengths() const { return lengths_; }
  // Whether it is a lone null, or a key that is absent, rather than a list with gaps.
  bool is_missing() const { return lengths_.empty() && items_.front() == nullptr; }

  // Replaces lists by their items until there are none. Rejects lists of unequal lengths.
  void flatten(GapBudget& budget);

  // Goes to "a/b", which is the key "a/b", or else "b" inside "a"; and flattens what is there.
  void follow(std::string_view path, GapBudget& budget);

  // Calls `visit(key, members)` for each key that any of the items has, all of which must be
  // objects or gaps. `visit` may change the selection that it is given.
  using MemberVisitor = std::function<void(std::string_view, Selection&)>;
  void for_each_member(GapBudget& budget, const MemberVisitor& visit) const;

  // The dtype that holds the items, told by the first and widened for floats; nothing if all are
  // gaps.
  std::optional<DType> natural_dtype() const;
  bool has_gaps() const;
  // Whether there is an item, and each is an object other than a string's `$base64`.
  bool holds_objects() const;

  // Writes the items as int64, floats or strings. A gap is NaN or empty, and rejected for int64.
  void write(DType dtype, char* to) const;
  Array to_array(DType dtype) const;

 private:
  void flatten_once(size_t width, bool empty_is_gap, GapBudget& budget);
  bool enter_if_present(std::string_view key);

  std::vector<const Node*> items_;  // a run among them stands for all of its items
  size_t size_ = 0;
  std::vector<const Node*> spare_;
  std::vector<int64_t> lengths_;
};

}  // namespace feedline::json
