// The steps that change which keys an element has. They do the same to an element and to columns.
#include <algorithm>
#include <utility>

#include "feedline/steps/steps.h"
#include "feedline/value/last_axis.h"
#include "feedline/value/objects.h"

namespace feedline {
namespace {

class KeyStep : public Step {
 public:
  Value apply(Value input, const StepCall& /*call*/) const final {
    return change(std::move(input));
  }
  bool takes_columns() const final { return true; }
  std::optional<Value> apply_to_columns(const Value& columns,
                                        const ColumnCall& /*call*/) const final {
    return change(columns);
  }

 private:
  virtual Value change(Value element) const = 0;
};

bool holds(const Value& outer, const Value* inner) {
  const auto holds_it = [inner](const Value& child) { return holds(child, inner); };
  return &outer == inner || (outer.children() && std::ranges::any_of(*outer.children(), holds_it));
}

// The parts of `value` that are or hold one of `wanted`, in the order of those.
Value pruned(const Value& value, std::span<const Value* const> wanted) {
  if (std::ranges::count(wanted, &value) > 0) return value;
  const std::vector<Value>& children = *value.children();
  std::vector<bool> taken(children.size());
  std::vector<std::string> names;
  std::vector<Value> items;
  for (const Value* one : wanted) {
    for (size_t i = 0; i < children.size(); ++i) {
      if (taken[i] || !holds(children[i], one)) continue;
      taken[i] = true;
      names.push_back(value.child_name(i));
      items.push_back(pruned(children[i], wanted));
    }
  }
  if (value.get<Tuple>() != nullptr) return Tuple{std::move(items)};
  return Dict{make_keys(std::move(names)), std::move(items)};
}

class SelectKeysStep final : public KeyStep {
 public:
  explicit SelectKeysStep(std::vector<std::string> paths) : paths_(std::move(paths)) {}

 private:
  Value change(Value element) const override {
    std::vector<const Value*> wanted;
    wanted.reserve(paths_.size());
    for (const std::string& path : paths_) wanted.push_back(&element.at(path));
    return pruned(element, wanted);
  }

  std::vector<std::string> paths_;
};

// `value` without those of `moved` that lie inside it; nothing if they are all that it has.
std::optional<Value> remainder(const Value& value, std::span<const Value* const> moved) {
  if (std::ranges::count(moved, &value) > 0) return std::nullopt;
  if (std::ranges::none_of(moved, [&](const Value* one) { return holds(value, one); }))
    return value;
  Dict rest;
  for (size_t i = 0; const Value& child : *value.children()) {
    if (std::optional<Value> left = remainder(child, moved)) rest.set(value.child_name(i), *left);
    ++i;
  }
  return rest.items.empty() ? std::nullopt : std::optional<Value>(std::move(rest));
}

class RenameStep final : public KeyStep {
 public:
  explicit RenameStep(std::vector<std::pair<std::string, std::string>> moves)
      : moves_(std::move(moves)) {}

 private:
  // A new key takes the place of the entry that its value came from.
  Value change(Value element) const override {
    open_object(element);
    if (element.children() == nullptr) reject("rename needs a dict or a tuple, got ", element);
    std::vector<const Value*> moved;
    moved.reserve(moves_.size());
    for (const auto& [name, path] : moves_) moved.push_back(&element.at(path));
    std::vector<std::string> names;
    std::vector<Value> items;
    const auto add = [&](const std::string& name, Value value) {
      if (std::ranges::count(names, name) > 0) {
        throw Error(Code::kInvalidArgument, "rename gives this key, but the element has it",
                    {.key = name});
      }
      names.push_back(name);
      items.push_back(std::move(value));
    };
    for (size_t i = 0; const Value& child : *element.children()) {
      if (std::optional<Value> left = remainder(child, moved)) add(element.child_name(i), *left);
      for (size_t move = 0; move < moved.size(); ++move) {
        if (holds(child, moved[move])) add(moves_[move].first, *moved[move]);
      }
      ++i;
    }
    return Dict{make_keys(std::move(names)), std::move(items)};
  }

  std::vector<std::pair<std::string, std::string>> moves_;
};

class CopyKeysStep final : public KeyStep {
 public:
  explicit CopyKeysStep(std::vector<std::pair<std::string, std::string>> copies)
      : copies_(std::move(copies)) {}

 private:
  Value change(Value element) const override {
    std::vector<Value> values;
    values.reserve(copies_.size());
    for (const auto& [name, path] : copies_) values.push_back(element.at(path));
    open_object(element);
    auto* dict = element.get<Dict>();
    if (dict == nullptr) reject("into needs a dict, got ", element);
    for (size_t i = 0; i < values.size(); ++i) dict->set(copies_[i].first, std::move(values[i]));
    return element;
  }

  std::vector<std::pair<std::string, std::string>> copies_;
};

class StackKeysStep final : public KeyStep {
 public:
  explicit StackKeysStep(KeyGroups groups) : groups_(std::move(groups)) {}

 private:
  Value change(Value element) const override {
    open_object(element);
    if (element.children() == nullptr) reject("stack needs a dict or a tuple, got ", element);
    std::vector<const Value*> moved;
    std::vector<Value> stacks;
    for (const auto& [name, paths] : groups_) {
      for (const std::string& path : paths) moved.push_back(&converted_at(element, path));
      stacks.push_back(stacked(paths, std::span(moved).last(paths.size())));
    }
    std::optional<Value> rest = remainder(element, moved);
    Dict result = rest ? std::move(*rest->get<Dict>()) : Dict();
    for (size_t i = 0; i < stacks.size(); ++i) {
      if (result.find(groups_[i].first) != nullptr)
        throw Error(Code::kInvalidArgument, "stack gives this key, but the element has it",
                    {.key = groups_[i].first});
      result.set(groups_[i].first, std::move(stacks[i]));
    }
    return result;
  }

  static Array stacked(std::span<const std::string> paths, std::span<const Value* const> values) {
    std::vector<Array> arrays;
    DType dtype = {};
    for (size_t i = 0; i < values.size(); ++i) {
      under_key(paths[i], [&] {
        const Array& array = arrays.emplace_back(values[i]->as_array());
        if (array.shape() != arrays.front().shape())
          reject("cannot stack ", *values[i], " with ", quote(paths[0]), ", ", *values[0]);
        dtype = promoted(i > 0 ? dtype : array.dtype(), array.dtype());
      });
    }
    const bool is_varlen = std::ranges::any_of(arrays, &Array::varlen);
    for (size_t i = 0; i < arrays.size(); ++i)
      arrays[i] = under_key(paths[i], [&] { return promoted(arrays[i], dtype); });
    Array result = stack_last(arrays);
    result.set_varlen(is_varlen);
    return result;
  }

  KeyGroups groups_;
};

}  // namespace

StepPtr stack_keys_step(KeyGroups groups) {
  return std::make_unique<StackKeysStep>(std::move(groups));
}

StepPtr copy_keys_step(std::vector<std::pair<std::string, std::string>> copies) {
  return std::make_unique<CopyKeysStep>(std::move(copies));
}

StepPtr select_keys_step(std::vector<std::string> paths) {
  return std::make_unique<SelectKeysStep>(std::move(paths));
}

StepPtr rename_step(std::vector<std::pair<std::string, std::string>> moves) {
  return std::make_unique<RenameStep>(std::move(moves));
}

}  // namespace feedline
