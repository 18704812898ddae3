// The handle that stands for an element while its place in the order is decided.
#pragma once

#include <memory>
#include <span>
#include <tuple>
#include <variant>
#include <vector>

#include "feedline/base/random.h"
#include "feedline/value/value.h"

namespace feedline {

struct Item;
struct Cargo;
class Step;

// The steps that are still owed to an element, in order. Owned by the stage that added the last.
using Plan = std::vector<const Step*>;

// Where elements come from: a file, or rows in memory. Lives as long as the feed's stages.
class Source {
 public:
  virtual ~Source() = default;

  virtual Place place(const Item& item) const = 0;

  // For a source whose items carry nothing but their number: one element, and several stacked.
  virtual Value load(const Item& /*item*/) const { reject("the element has no value"); }
  virtual Value load_batch(std::span<const Item> /*items*/) const { reject("not a batch source"); }
};

// One cache line. Its content is `bytes`, or else `cargo`, or else still with the source.
struct Item {
  Item clone() const;
  Place place() const { return source != nullptr ? source->place(*this) : Place(); }

  // Each replaces the content, and owes nothing.
  void hold(Value value);
  void hold(Value value, size_t footprint);
  void hold_failure(Error error);
  void set_weight(uint64_t size) { weight = std::min<uint64_t>(size, UINT32_MAX); }

  // Null unless that is the content.
  template <class T>
  T* get() const;
  const Error* failure() const;

  bool is_settled() const;
  // Moves the content out of an item that holds bytes or a value.
  Value take_value();

  Buffer bytes;
  std::unique_ptr<Cargo> cargo;
  const Plan* owed = nullptr;
  const Source* source = nullptr;
  uint64_t record = 0;
  uint64_t offset = 0;
  // A hash of the seed, the epoch and the element's identity. Each random op moves it on.
  Random random;
  uint32_t epoch = 0;
  uint32_t weight = 0;  // roughly the bytes of the content
};

// Field by field. An item has just been written that way, and wider loads would stall on that.
inline void swap(Item& a, Item& b) noexcept {
  const auto fields = [](Item& one) {
    return std::tie(one.bytes, one.cargo, one.owed, one.source, one.record, one.offset, one.random,
                    one.epoch, one.weight);
  };
  auto left = fields(a);
  auto right = fields(b);
  left.swap(right);
}

// How rows become a batch. Owned by the stage that makes the batches.
struct Stacking {
  enum class Padding : uint8_t {
    kNone,
    kFixed,  // pads what is not of variable length; that stays ragged
    kAll,
  };
  Padding padding = Padding::kNone;
  std::vector<std::string> ragged_keys = {};
  bool adds_valid = false;
};

// The rows of a batch that has not been assembled yet.
struct Group {
  std::vector<Item> rows;
  size_t valid = 0;  // the rows after these repeat the last
  const Stacking* stacking = nullptr;
};

using Failure = std::shared_ptr<const Error>;

struct Cargo {
  std::variant<Value, Group, Failure> content;
};

template <class T>
T* Item::get() const {
  return cargo ? std::get_if<T>(&cargo->content) : nullptr;
}

// An item for a batch of one or more rows.
Item group_item(Group group, Random random);

}  // namespace feedline
