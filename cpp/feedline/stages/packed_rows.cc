#include "feedline/stages/packed_rows.h"

#include <algorithm>
#include <numeric>

#include "feedline/engine/batch_columns.h"
#include "feedline/value/objects.h"

namespace feedline {
namespace {

// A row keeps a sequence alive only if that is at most this many rows long.
constexpr int64_t kLongestViewedRows = 2;

Keys keys_of_row(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"segment_ids", "positions"});
  return make_keys(std::move(keys));
}

}  // namespace

Packer::Packer(const StageSetup& setup, Stage& input, const PackOptions& options)
    : setup_(setup),
      options_(options),
      row_keys_(keys_of_row(options.keys)),
      joining_(nullptr, *this),
      input_(setup, input, {.tolerant = setup.tolerant, .finisher = this}) {}

void Packer::finish(Item& item, Value value, const Job& /*job*/) const {
  Tuple arrays;
  for (const std::string& key : options_.keys) {
    const Value& sequence = converted_at(value, key);
    under_key(key, [&] {
      const auto* array = sequence.get<Array>();
      if (array == nullptr || array->rank() == 0) reject("expected a sequence, got ", sequence);
      if (arrays.items.empty() || length_of(sequence) == length_of(arrays.items.front())) return;
      reject("it has the length ", length_of(sequence), ", but ", quote(options_.keys.front()),
             " has ", length_of(arrays.items.front()));
    });
    arrays.items.push_back(sequence);
  }
  const int64_t length = length_of(arrays.items.front());
  warn_of_dropped_keys(value, length);
  if (length > options_.length && options_.too_long != TooLong::kSplit) {
    const int64_t kept = options_.too_long == TooLong::kTrim ? options_.length : 0;
    for (Value& sequence : arrays.items) sequence = sequence.get<Array>()->rows(0, kept);
  }
  value = {};
  item.hold(std::move(arrays));
}

void Packer::warn_of_dropped_keys(const Value& element, int64_t length) const {
  if (length < 2 || element.children() == nullptr || has_warned_) return;
  for (size_t i = 0; i < element.children()->size(); ++i) {
    const auto* array = (*element.children())[i].get<Array>();
    if (array == nullptr || array->rank() == 0 || array->shape()[0] != length) continue;
    const std::string name = element.child_name(i);
    if (std::ranges::count(options_.keys, name) > 0 || has_warned_.exchange(true)) continue;
    setup_.runtime.warn(concat("pack drops ", quote(name), ", which is as long as ",
                               quote(options_.keys.front()), "; to pack it too, list it in key"));
  }
}

bool Packer::pull(Sequence& sequence, Driver& driver) {
  if (!input_.pull(sequence.origin, driver)) return false;
  sequence.before = input_.position_before();
  sequence.length = 0;
  if (sequence.origin.failure() != nullptr) return true;
  sequence.arrays = std::move(*sequence.origin.get<Value>()->children());
  sequence.length = length_of(sequence.arrays.front());
  sequence.origin.payload.reset();
  return true;
}

void Packer::append(PendingRow& row, const Sequence& sequence, int64_t begin, int64_t count) const {
  if (row.filled_ == 0) {
    row.item_ = sequence.origin.clone();
    row.item_.random = sequence.origin.random.child(begin);
  }
  for (size_t key = 0; key < sequence.arrays.size(); ++key) {
    Array piece = sequence.arrays[key].get<Array>()->rows(begin, begin + count);
    const Array& model = row.filled_ > 0 ? *row.pieces_.items[key].get<Array>() : piece;
    const Shape step = model.shape().without_first();
    if (piece.dtype() != model.dtype() || piece.shape().without_first() != step) {
      Place place = sequence.origin.place();
      place.key = options_.keys[key];
      const Value whole = Array(model.dtype(), Shape{options_.length} + step);
      throw Error(Code::kInvalidArgument,
                  concat("cannot pack ", sequence.arrays[key], " into ", whole), place);
    }
    if (sequence.length > kLongestViewedRows * options_.length) piece = piece.copy();
    row.bytes_ += piece.owner().size() + sizeof(Value);
    if (piece.dtype() == DType::kString) {
      for (const Bytes& text : piece.items<Bytes>()) row.bytes_ += text.size();
    }
    row.pieces_.items.emplace_back(std::move(piece));
  }
  row.filled_ += count;
}

Item Packer::to_item(PendingRow row) const {
  Item item = std::move(row.item_);
  item.payload = std::make_unique<Payload>(Payload{Value(std::move(row.pieces_))});
  item.set_approx_bytes(row.bytes_ + sizeof(Payload));
  item.pending_steps = &joining_;
  return item;
}

Value Packer::apply(Value pieces, const StepCall& call) const {
  const Working working(setup_.meter);
  const std::vector<Value>& arrays = *pieces.children();
  const size_t key_count = options_.keys.size();
  const int64_t length = options_.length;
  Dict row = {row_keys_, {}};
  const auto add_entry = [&](DType dtype, const Shape& shape) {
    const std::string& key = (*row_keys_)[row.items.size()];
    std::optional<Array> place;
    if (call.destination != nullptr) place = call.destination->claim(key, call.row, dtype, shape);
    return row.items.emplace_back(place ? *place : Array(dtype, shape)).as_array();
  };

  for (size_t key = 0; key < key_count; ++key) {
    const Array& model = *arrays[key].get<Array>();
    const Array values = add_entry(model.dtype(), Shape{length} + model.shape().without_first());
    int64_t filled = 0;
    for (size_t i = key; i < arrays.size(); i += key_count) {
      const Array& piece = *arrays[i].get<Array>();
      copy_items(piece.dtype(), piece.data(), values.rows(filled, length).data(), piece.size());
      filled += piece.shape()[0];
    }
    const std::string& name = options_.keys[key];
    under_key(name, [&] { options_.padding.fill(name, values.rows(filled, length)); });
    match_empty_strings(values);
  }

  auto* segment_ids = add_entry(DType::kInt32, {length}).data<int32_t>();
  auto* positions = add_entry(DType::kInt32, {length}).data<int32_t>();
  int64_t filled = 0;
  for (size_t i = 0; i < arrays.size(); i += key_count) {
    const int64_t count = length_of(arrays[i]);
    std::fill_n(segment_ids + filled, count, static_cast<int32_t>(i / key_count + 1));
    std::iota(positions + filled, positions + filled + count, 0);
    filled += count;
  }
  std::fill(segment_ids + filled, segment_ids + length, 0);
  std::fill(positions + filled, positions + length, 0);
  return row;
}

}  // namespace feedline
