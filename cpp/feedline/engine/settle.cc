#include "feedline/engine/settle.h"

#include "feedline/engine/step.h"
#include "feedline/value/stack.h"

namespace feedline {

// The value of an item that holds a group, before the steps that are owed to the batch itself.
Value assemble(Item& item);

namespace {

std::span<const Step* const> steps_of(const Item& item) {
  return item.owed != nullptr ? std::span(*item.owed) : std::span<const Step* const>();
}

Value content_of(Item& item) {
  if (const Error* failure = item.failure()) throw Error(*failure);
  if (item.get<Group>() != nullptr) return assemble(item);
  return item.bytes || item.cargo ? item.take_value() : item.source->load(item);
}

Value apply_steps(Value value, const StepCall& last_call) {
  const std::span<const Step* const> steps = steps_of(last_call.item);
  for (const Step* const& step : steps) {
    const Timed timed(step->meter->busy_ns);
    value = step->apply(std::move(value),
                        &step == &steps.back() ? last_call : StepCall{last_call.item});
    step->meter->worked_on.add(1);
  }
  return value;
}

// Returns false, and leaves the error in `item`, if `work` throws.
template <class Work>
bool attempt(Item& item, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception&) {
    Error error = Error::current();
    error.locate(item.place());
    item.hold_failure(std::move(error));
    return false;
  }
}

template <class Content>
void settle_with(Item& item, const Content& content) {
  attempt(item, [&] {
    Interrupt::check();
    Value value = apply_steps(content(), {item});
    item.cargo.reset();
    make_exclusive(value);
    item.hold(std::move(value));
  });
}

Array stack_records(std::span<const Item> rows) {
  constexpr size_t kAhead = 16;
  Array records(DType::kString, {std::ssize(rows)});
  for (size_t row = 0; row < rows.size(); ++row) {
    if (row + kAhead < rows.size()) rows[row + kAhead].bytes.prefetch();
    records.data<Bytes>()[row] = Bytes(rows[row].bytes);
  }
  return records;
}

// Leaves the rows as they were, so that they can be done one by one if it gives nothing.
std::optional<Value> try_whole(const Group& group) {
  const Item& first = group.rows.front();
  try {
    Value batch = first.bytes ? stack_records(group.rows) : first.source->load_batch(group.rows);
    for (const Step* step : steps_of(first)) {
      const Timed timed(step->meter->busy_ns);
      batch = step->apply_to_batch(std::move(batch));
    }
    for (const Step* step : steps_of(first)) step->meter->worked_on.add(group.rows.size());
    return batch;
  } catch (const Error& error) {
    if (error.code == Code::kCancelled) throw;
    return std::nullopt;
  }
}

void mark_varlen(Value& value, bool varlen) {
  for_each_leaf(value, [varlen](Value& leaf) {
    if (auto* array = leaf.get<Array>()) array->set_varlen(varlen);
  });
}

Value with_valid(Value batch, const Group& group) {
  auto* dict = batch.get<Dict>();
  if (dict == nullptr || !group.stacking->adds_valid) return batch;
  if (dict->find("valid") != nullptr) {
    throw Error(Code::kInvalidArgument, "remainder='pad' adds this key, but the element has it",
                {.key = "valid"});
  }
  Array valid = Array::zeros(DType::kBool, {std::ssize(group.rows)});
  std::fill_n(valid.data<bool>(), group.valid, true);
  dict->set("valid", std::move(valid));
  return batch;
}

}  // namespace

Value assemble(Item& item) {
  const Group& group = *item.get<Group>();
  if (BatchAssembly::goes_whole(group)) {
    if (std::optional<Value> batch = try_whole(group)) return with_valid(std::move(*batch), group);
  }
  BatchAssembly assembly(item);
  assembly.evaluate_rows(0, group.rows.size());
  return assembly.stack_rows();
}

void settle(Item& item) {
  if (!item.is_settled()) settle_with(item, [&] { return content_of(item); });
}

BatchAssembly::BatchAssembly(Item& item)
    : item_(item),
      group_(*item.get<Group>()),
      values_(group_.rows.size()),
      columns_(group_.rows.size()) {}

bool BatchAssembly::goes_whole(const Group& group) {
  // Spreading rows over the workers costs a copy. It pays where so few batches fit the read-ahead
  // that workers would stand idle, unless the rows are too small for a call each.
  constexpr uint64_t kHeavyRow = 64 << 10;
  constexpr uint64_t kHeavyBatch = 32 << 20;
  const Item& first = group.rows.front();
  const bool is_heavy = first.weight >= kHeavyRow && first.weight * group.rows.size() > kHeavyBatch;
  const auto is_alike = [&first](const Item& row) {
    const bool same_content = first.bytes ? bool(row.bytes) : row.source == first.source;
    return same_content && !row.cargo && row.owed == first.owed;
  };
  return !is_heavy && group.stacking->ragged_keys.empty() &&
         std::ranges::all_of(steps_of(first), &Step::works_on_batches) &&
         std::ranges::all_of(group.rows, is_alike);
}

void BatchAssembly::evaluate_rows(size_t begin, size_t end) {
  const Stacking& stacking = *group_.stacking;
  const bool fixed = stacking.padding == Stacking::Padding::kNone && stacking.ragged_keys.empty();
  for (size_t row = begin; row < end && row < first_failure_; ++row) {
    Item& item = group_.rows[row];
    Value& value = values_[row];
    const bool done = attempt(item, [&] {
      Interrupt::check();
      value = apply_steps(content_of(item), {item, fixed ? &columns_ : nullptr, row});
      if (fixed) columns_.adopt(value, row);
      if (stacking.padding == Stacking::Padding::kAll) mark_varlen(value, false);
      for (const std::string& key : stacking.ragged_keys) mark_varlen(value.at(key), true);
    });
    size_t first = first_failure_;
    while (!done && row < first && !first_failure_.compare_exchange_weak(first, row)) {
    }
  }
}

Value BatchAssembly::stack_rows() {
  if (first_failure_ != SIZE_MAX) throw Error(*group_.rows[first_failure_].failure());
  const std::vector<Value> values = std::move(values_);
  columns_.clear();
  const StackOptions options = {
      .pad = group_.stacking->padding != Stacking::Padding::kNone,
      .place_of = [this](size_t row) { return group_.rows[row].place(); }};
  return with_valid(stack(values, options), group_);
}

void BatchAssembly::finish() {
  settle_with(item_, [this] { return stack_rows(); });
}

}  // namespace feedline
