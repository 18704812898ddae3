// The handle that stands for an element while its place in the order is decided.
#pragma once

#include <memory>
#include <tuple>
#include <variant>
#include <vector>

#include "feedline/base/random.h"
#include "feedline/engine/source.h"
#include "feedline/engine/ticket.h"
#include "feedline/value/footprint.h"
#include "feedline/value/stack.h"

namespace feedline {

struct Payload;
class StepList;

// An element is its content with the pending steps applied to it. Stages only move items about, and
// the workers evaluate them as late as possible; see evaluate.h.
//
// The content is in one of three places: `bytes` has a record, or `payload` has anything else, or
// both are empty and the source will load it. An item takes 64 bytes, and only one thread at a time
// may use it.
struct Item {
  // A second handle for the same element. An item that holds `Children` cannot be cloned.
  Item clone() const;

  // The file and record that the element came from. A batch has none.
  Place place() const { return source ? source->place(*this) : Place(); }

  // The number of the source that it came from, or 0 for a batch.
  uint32_t stream() const { return source ? source->stream() : 0; }

  // What `bytes` stand for.
  Bytes::Kind record_kind() const { return source ? source->record_kind() : Bytes::Kind::kBinary; }

  // These replace the content, and leave no steps pending. `hold` first compacts the value, so that
  // it keeps alive no more than is counted.
  void hold(Value value);
  void hold_failure(Error error);

  // Null unless the payload is of that kind.
  template <class T>
  T* get() const;
  const Error* failure() const;

  // Whether the content is the element itself, or its failure, with no work left to do.
  bool is_evaluated() const;

  // Moves the content out. The item must hold bytes or a value.
  Value take_value();

  // The memory that the content takes now, which is none while it is still with the source.
  uint64_t held_bytes() const { return bytes || payload ? approx_bytes : 0; }
  void set_approx_bytes(uint64_t size) { approx_bytes = std::min<uint64_t>(size, UINT32_MAX); }

  Buffer bytes;
  std::unique_ptr<Payload> payload;
  const StepList* pending_steps = nullptr;  // null if there are none
  SourceRef source;
  uint64_t record = 0;  // the element's number in its source
  uint64_t offset = 0;  // where it starts in its file
  // A hash of the seed, the epoch and the element's identity. Each random op moves it on.
  Random random;
  uint32_t epoch = 0;
  uint32_t approx_bytes = 0;  // of the content, whether it has been loaded or not
};

static_assert(sizeof(Item) == 64, "the ordering thread's speed depends on it");

// Swaps field by field. An item has just been written that way, and wider loads would stall.
inline void swap(Item& a, Item& b) noexcept {
  const auto fields = [](Item& one) {
    return std::tie(one.bytes, one.payload, one.pending_steps, one.source, one.record, one.offset,
                    one.random, one.epoch, one.approx_bytes);
  };
  auto left = fields(a);
  auto right = fields(b);
  left.swap(right);
}

// How rows become a batch. The stage that makes the batches owns it.
struct Stacking {
  Padding padding = {};
  std::vector<std::string> ragged_keys = {};
  bool adds_valid = false;
  bool needs_dicts = true;  // for that
  bool lists_rows = false;  // as they are; with `adds_valid`, each in a pair with that bool
};

// The rows of a batch that has not been assembled yet. There is at least one.
struct PendingBatch {
  // Makes `rows` complete. Until then it may have only the first and the last.
  void redeem_tickets();

  std::vector<Item> rows;
  const Stacking* stacking = nullptr;
  std::vector<size_t> filling = {};  // the rows that only repeat another, and so are not valid
  std::vector<Ticket> tickets = {};  // for the rows between the first and the last
  const Redeemer* redeemer = nullptr;
};

// The elements that make up one tuple or dict, each with steps of its own still pending.
struct Zipped {
  // The tuple or dict of a value for each part.
  Value join(std::vector<Value> values) const {
    return keys ? Value(Dict{keys, std::move(values)}) : Value(Tuple{std::move(values)});
  }

  std::vector<Item> parts;
  Keys keys = nullptr;  // null for a tuple
};

class ChildSource;

// The elements that take the place of one, in `filter`, `flat_map` and `unbatch`.
struct Children {
  std::vector<Item> items;            // only their contents are set
  std::shared_ptr<ChildSource> more;  // null unless further children are still to be made
  size_t worker = 0;                  // the one that made these, and so must make the rest
};

using Failure = std::shared_ptr<const Error>;

struct Payload {
  std::variant<Value, PendingBatch, Zipped, Children, Failure> content;
  // The strings that are part of `approx_bytes`, but that other items may count as well.
  std::vector<SharedBuffer> shared = {};
  double length = 0;  // of an element on its way into a bucket
};

template <class T>
T* Item::get() const {
  return payload ? std::get_if<T>(&payload->content) : nullptr;
}

inline bool is_failure(const Ticket& ticket) {
  const Item* item = ticket.with_payload();
  return item != nullptr && item->failure() != nullptr;
}

// The item for a batch. Its generator is derived from that of the first row, and from `seed`.
Item batch_item(PendingBatch batch, uint64_t seed);
// The same for zipped elements. It has the origin of the first.
Item zipped_item(Zipped zipped, uint64_t seed);
// Repeats `row` until the batch has `size` rows.
void fill_up(PendingBatch& batch, Item row, size_t size);

}  // namespace feedline
