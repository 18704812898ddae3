#include "feedline/engine/row_packer.h"

namespace feedline {

Value RowPacker::Unpack::apply(Value input, const StepCall& /*call*/) const {
  return layout.unpack(input.as_bytes());
}

std::optional<Value> RowPacker::Unpack::apply_to_columns(const Value& columns,
                                                         const ColumnCall& /*call*/) const {
  return layout.unpack_columns(columns.get<Array>()->items<Bytes>());
}

const RowPacker::Unpack* RowPacker::step_for(const Value& columns) {
  // A stream has a layout or two, unless its shapes vary with the data; then it has no end of them.
  constexpr size_t kMostLayouts = 256;
  const std::lock_guard lock(mutex_);
  for (const Unpack& step : steps_) {
    if (step.layout.fits(columns)) return &step;
  }
  return steps_.size() < kMostLayouts ? &steps_.emplace_back(columns) : nullptr;
}

bool RowPacker::pack(const Value& columns, std::span<Item* const> rows) {
  const Unpack* step = step_for(columns);
  if (step == nullptr) return false;
  // The records have just been parsed, so their buffers are still in the cache.
  std::vector<Buffer> records;
  records.reserve(rows.size());
  for (Item* row : rows) records.push_back(std::move(row->bytes));
  std::vector<Buffer> packed = step->layout.pack(columns, 0, std::ssize(rows), std::move(records));
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i]->set_approx_bytes(packed[i].size() + kBlockHeader);
    rows[i]->bytes = std::move(packed[i]);
    rows[i]->payload.reset();
    rows[i]->pending_steps = &step->alone;
  }
  return true;
}

}  // namespace feedline
