#include "feedline/codecs/json/selection.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "feedline/codecs/json/scalars.h"
#include "feedline/value/utf8.h"

namespace feedline::json {
namespace {

const Node* or_gap(const Node* node) {
  return node != nullptr && node->kind != Node::Kind::kNull ? node : nullptr;
}

bool is_list(const Node* node) { return node != nullptr && node->kind == Node::Kind::kList; }

[[noreturn]] void refuse_uneven() {
  reject("a feature is one flat list, so the lists in it must be equally long");
}

}  // namespace

void GapBudget::spend(size_t gaps) {
  if ((spent_ += gaps) <= kMostGaps) return;
  fail(Code::kResourceExhausted, "its lists of objects have more than ", kMostGaps,
       " gaps, which is the limit");
}

void Selection::reset(const Node* node) {
  items_.assign(1, or_gap(node));
  size_ = 1;
  lengths_.clear();
}

void Selection::flatten(GapBudget& budget) {
  // At first the items are members of objects; from then on they are items of lists.
  for (bool are_members = true; std::ranges::any_of(items_, is_list); are_members = false) {
    size_t width = 0;
    for (const Node* item : items_) width = std::max<size_t>(width, is_list(item) ? item->size : 0);
    flatten_once(width, are_members, budget);
  }
}

void Selection::flatten_once(size_t width, bool empty_is_gap, GapBudget& budget) {
  spare_.clear();
  for_each([&](const Node* item) {
    if (is_list(item) && item->size == width) {
      return item->for_each_child([&](const Node& child) { spare_.push_back(or_gap(&child)); });
    }
    if (item != nullptr && !(empty_is_gap && is_list(item) && item->size == 0)) refuse_uneven();
    budget.spend(width);
    spare_.insert(spare_.end(), width, nullptr);
  });
  items_.swap(spare_);
  size_ *= width;
  lengths_.push_back(static_cast<int64_t>(width));
}

bool Selection::enter_if_present(std::string_view key) {
  bool present = false;
  spare_.clear();
  for_each([&](const Node* item) {
    if (item != nullptr && item->kind != Node::Kind::kObject) {
      reject("expected an object with the key ", quote(key), ", got ", *item);
    }
    const Node* member = item != nullptr ? item->member(key) : nullptr;
    present |= member != nullptr;
    spare_.push_back(or_gap(member));
  });
  if (present) items_.swap(spare_);
  return present;
}

void Selection::follow(std::string_view path, GapBudget& budget) {
  for (size_t end = path.size(); true; end = path.size()) {
    while (!enter_if_present(path.substr(0, end))) {
      end = path.substr(0, end).rfind('/');
      if (end == std::string_view::npos) return items_.assign(size_, nullptr);
    }
    flatten(budget);
    if (end == path.size()) return;
    path.remove_prefix(end + 1);
  }
}

void Selection::for_each_member(GapBudget& budget, const MemberVisitor& visit) const {
  Selection members;
  if (lengths_.empty()) {
    return only()->for_each_child([&](const Node& child) {
      members.reset(&child);
      visit(child.key, members);
    });
  }
  std::vector<std::string_view> keys;  // in the order in which they first come
  std::unordered_map<std::string_view, std::vector<std::pair<size_t, const Node*>>> occurrences;
  size_t rows = 0;
  for_each([&](const Node* item) {
    const size_t row = rows++;
    if (item == nullptr) return;
    item->for_each_child([&](const Node& child) {
      auto& found = occurrences[child.key];
      if (found.empty()) keys.push_back(child.key);
      if (!found.empty() && found.back().first == row) reject(quote(child.key), " comes twice");
      found.emplace_back(row, &child);
    });
  });
  for (const std::string_view key : keys) {
    budget.spend(size_ - occurrences[key].size());
    members.items_.assign(size_, nullptr);
    members.size_ = size_;
    members.lengths_ = lengths_;
    for (const auto& [row, node] : occurrences[key]) members.items_[row] = or_gap(node);
    visit(key, members);
  }
}

std::optional<DType> Selection::natural_dtype() const {
  std::optional<DType> dtype;
  any_of([&](const Node* item) {
    if (item == nullptr) return false;
    const DType of_number = item->kind == Node::Kind::kReal ? DType::kFloat32 : DType::kInt64;
    dtype = !dtype && is_string(*item) ? DType::kString : of_number;
    return dtype != DType::kInt64;
  });
  return dtype;
}

bool Selection::has_gaps() const {
  return any_of([](const Node* item) { return item == nullptr; });
}

bool Selection::holds_objects() const {
  const auto is_present = [](const Node* item) { return item != nullptr; };
  const auto is_other = [](const Node* item) {
    return item != nullptr && (item->kind != Node::Kind::kObject || is_string(*item));
  };
  return any_of(is_present) && !any_of(is_other);
}

void Selection::write(DType dtype, char* to) const {
  if (dtype == DType::kString) {
    auto* next = reinterpret_cast<Bytes*>(to);
    for_each([&](const Node* item) { *next++ = item ? to_bytes(*item) : as_text(Bytes()); });
  } else if (dtype == DType::kFloat32) {
    auto* next = reinterpret_cast<float*>(to);
    for_each([&](const Node* item) { *next++ = item ? to_float(*item) : NAN; });
  } else if (dtype == DType::kFloat64) {
    auto* next = reinterpret_cast<double*>(to);
    for_each([&](const Node* item) { *next++ = item ? to_double(*item) : NAN; });
  } else {
    auto* next = reinterpret_cast<int64_t*>(to);
    for_each([&](const Node* item) {
      if (!item) reject("expected an integer, got null or nothing; as float32, a gap would be NaN");
      *next++ = to_integer(*item);
    });
  }
}

Array Selection::to_array(DType dtype) const {
  Array array(dtype, {static_cast<int64_t>(size_)});
  write(dtype, array.data());
  return array;
}

}  // namespace feedline::json
