#include "feedline/codecs/json/example_maker.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "feedline/codecs/example/rounding.h"
#include "feedline/codecs/json/scalars.h"

namespace feedline::json {
namespace {

constexpr std::string_view kListsKey = "$feature_lists";
constexpr std::string_view kPayloadKey = "$payload";

// The kind that a wrapper such as {"$int64": []} gives its values.
std::optional<DType> wrapped_kind(const Node* node) {
  if (node == nullptr) return std::nullopt;
  if (node->is_only("$int64")) return DType::kInt64;
  if (node->is_only("$float")) return DType::kFloat32;
  return node->is_only("$bytes") ? std::optional(DType::kString) : std::nullopt;
}

// JSON has no word for some floats: "nan", "-inf", or the bits of a NaN as in "0xffc00000".
float spelled_float(std::string_view text) {
  float value = 0;
  uint32_t bits = 0;
  const bool is_bits = text.starts_with("0x");
  const auto [end, error] =
      is_bits ? std::from_chars(text.begin() + 2, text.end(), bits, 16)
              : std::from_chars(text.begin() + (text.starts_with('+') ? 1 : 0), text.end(), value);
  if (error != std::errc() || end != text.end()) reject(quote(text), " is no float32");
  return is_bits ? std::bit_cast<float>(bits) : value;
}

float wrapped_float(const Node* item) {
  if (item == nullptr) return NAN;
  return item->kind == Node::Kind::kString ? spelled_float(item->text()) : to_float(*item);
}

bool loses_units(const Node* item) {
  if (item == nullptr) return false;
  if (item->kind == Node::Kind::kInteger) return float32_loses_units(item->integer);
  return item->kind == Node::Kind::kLargeInteger ||
         (item->kind == Node::Kind::kReal && float32_loses_units(item->real));
}

void refuse_rounding(const Selection& values) {
  values.for_each([](const Node* item) {
    if (!loses_units(item)) return;
    reject("float32 would make ", double{to_float(*item)}, " of ", *item,
           ". Write the key's values as whole numbers without gaps, which become int64, or as "
           "strings; or pass --round");
  });
}

Array unwrap(const Node& wrapper, DType kind, bool may_round, GapBudget& budget) {
  Selection values(&wrapper + 1);
  values.flatten(budget);
  if (kind != DType::kFloat32) return values.to_array(kind);
  if (!may_round) refuse_rounding(values);
  Array floats(kind, {static_cast<int64_t>(values.size())});
  float* next = floats.data<float>();
  values.for_each([&](const Node* item) { *next++ = wrapped_float(item); });
  return floats;
}

bool is_nested(const Selection& values) {
  const auto is_wrapper = [](const Node* item) { return wrapped_kind(item).has_value(); };
  return values.holds_objects() && !values.any_of(is_wrapper);
}

template <class Work>
decltype(auto) at_key(const std::string& key, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    if (!error.place.key) error.place.key = key;
    throw;
  }
}

}  // namespace

std::string_view ExampleMaker::make(std::string_view line) {
  const Document document(line);
  const Node& root = document.root();
  if (root.is_only(kPayloadKey)) return (payload_ = to_bytes((&root)[1])).view();
  ++line_;
  budget_ = {};
  names_.clear();
  Dict& features = *features_.get<Dict>();
  features.items.clear();
  add_members(Selection(&root), "");
  if (!std::ranges::equal(names_, *features.keys)) {
    features.keys = make_keys({names_.begin(), names_.end()});
  }
  const Node* lists = root.member(kListsKey);
  if (lists == nullptr || lists->kind == Node::Kind::kNull) return encoder_.encode(features_);
  return encoder_.encode_sequence(features_, feature_lists(*lists));
}

void ExampleMaker::add_members(const Selection& objects, const std::string& prefix) {
  objects.for_each_member(budget_, [&](std::string_view name, Selection& values) {
    if (prefix.empty() && name == kListsKey) return;
    const std::string key = concat(prefix, name);
    at_key(key, [&] {
      values.flatten(budget_);
      if (is_nested(values)) return add_members(values, key + "/");
      auto& [stored_key, facts] = *keys_.try_emplace(key).first;
      if (std::exchange(facts.last_line, line_) == line_) reject("the key comes twice");
      names_.push_back(stored_key);
      features_.children()->emplace_back(feature(values, facts));
    });
  });
}

// A tuple of steps for each key.
Dict ExampleMaker::feature_lists(const Node& lists) {
  const auto require = [](bool is_sound) {
    if (!is_sound) reject(kListsKey, " must be an object with a list of steps for each key");
  };
  require(lists.kind == Node::Kind::kObject);
  std::vector<std::string> names;
  std::vector<Value> all_steps;
  lists.for_each_child([&](const Node& list) {
    require(list.kind == Node::Kind::kList);
    const std::string key = concat(kListsKey, "/", list.key);
    at_key(key, [&] {
      KeyFacts& facts = keys_[key];
      if (std::exchange(facts.last_line, line_) == line_) reject("the key comes twice");
      Tuple steps;
      list.for_each_item([&](const Node& step) {
        Selection values(&step);
        values.flatten(budget_);
        steps.items.emplace_back(feature(values, facts));
      });
      names.emplace_back(list.key);
      all_steps.emplace_back(std::move(steps));
    });
  });
  return {make_keys(std::move(names)), std::move(all_steps)};
}

// An empty float64 array stands for a feature without a kind.
Array ExampleMaker::feature(Selection& values, KeyFacts& facts) {
  if (values.is_missing()) return {DType::kFloat64, {0}};
  if (const auto kind = values.lengths().empty() ? wrapped_kind(values.only()) : std::nullopt) {
    return unwrap(*values.only(), *kind, may_round_, budget_);
  }
  if (!settled_) learn(facts, values);
  facts.used = true;
  if (values.size() == 0) return {facts.kind.value_or(DType::kFloat64), {0}};
  DType kind = facts.kind.value_or(DType::kString);
  if (kind == DType::kInt64 && !settled_ && values.has_gaps()) {
    must_repeat_ = true;  // it is an error unless a later line makes them floats
    kind = DType::kFloat32;
  }
  if (kind == DType::kFloat32 && settled_ && !may_round_) refuse_rounding(values);
  return values.to_array(kind);
}

void ExampleMaker::learn(KeyFacts& facts, const Selection& values) {
  if (const std::optional<DType> own = values.natural_dtype()) learn_kind(facts, *own);
  if (facts.kind == DType::kString) return;
  values.for_each([&](const Node* item) {
    facts.all_whole = facts.all_whole && item != nullptr && is_whole(*item);
    facts.outgrows_float32 = facts.outgrows_float32 || loses_units(item);
  });
  must_repeat_ |= facts.kind == DType::kFloat32 && facts.outgrows_float32;
}

void ExampleMaker::learn_kind(KeyFacts& facts, DType own) {
  if (facts.kind == own) return;
  if (facts.kind && (own == DType::kString || facts.kind == DType::kString)) {
    reject("it holds strings on some lines and numbers on others");
  }
  if (facts.kind == DType::kFloat32) return;
  facts.kind = own;
  must_repeat_ |= facts.used;
}

void ExampleMaker::settle() {
  settled_ = true;
  must_repeat_ = false;
  for (auto& [key, facts] : keys_) {
    if (facts.all_whole && facts.outgrows_float32) facts.kind = DType::kInt64;
  }
}

}  // namespace feedline::json
