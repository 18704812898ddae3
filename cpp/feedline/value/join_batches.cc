#include "feedline/value/join_batches.h"

#include "feedline/value/gather.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

// Nothing unless all have one layout.
std::optional<Value> joined_columns(const std::vector<Value>& batches) {
  std::vector<const Value*> parts;
  std::vector<RowRun> runs;
  for (const Value& batch : batches) {
    if (!have_one_layout(batches.front(), batch)) return std::nullopt;
    runs.push_back({static_cast<uint32_t>(parts.size()), 0, row_count(batch)});
    parts.push_back(&batch);
  }
  return gather_runs(parts, runs);
}

}  // namespace

Value join_batches(Value batches, const PadValues* pad_values, PadSide side) {
  const auto* model = batches.children()->front().get<Tuple>();
  const bool are_lists = model != nullptr && model->is_list;
  if (!are_lists) {
    convert_objects(batches);
    if (std::optional<Value> joined = joined_columns(*batches.children())) return *joined;
  }
  std::vector<Value> rows;
  for (const Value& batch : *batches.children()) {
    for (int64_t row = 0, count = row_count(batch); row < count; ++row)
      rows.push_back(row_of(batch, row));
  }
  if (are_lists) return Tuple{std::move(rows), /*is_list=*/true};
  std::optional<Padding> padding;
  if (pad_values != nullptr) padding = {Padding::Kind::kFixed, *pad_values, side};
  try {
    return rows.empty() ? batches.children()->front()
                        : stack(rows, {padding ? &*padding : nullptr});
  } catch (Error& error) {
    error.reason = concat("the batches of two lanes do not match: ",
                          error.reason.substr(0, error.reason.find(';')));
    throw;
  }
}

}  // namespace feedline
