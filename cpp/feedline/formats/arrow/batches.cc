#include "feedline/formats/arrow/batches.h"

namespace feedline {

ArrowBatches::ArrowBatches(std::vector<ArrowOwned<ArrowArray>> batches)
    : owners_(std::move(batches)) {
  std::vector<ArrowArray> roots;
  roots.reserve(owners_.size());
  for (const auto& batch : owners_) roots.push_back(*batch.get());
  add_column(std::move(roots));
}

ArrowArray* ArrowBatches::add_column(std::vector<ArrowArray> arrays) {
  Column& column = columns_.emplace_back(Column{std::move(arrays), {}, {}});
  if (column.arrays.empty()) return nullptr;
  const size_t count = column.arrays.size();
  const auto add_inner = [&](const auto& inner_of) {
    std::vector<ArrowArray> inner;
    inner.reserve(count);
    for (const ArrowArray& array : column.arrays) inner.push_back(*inner_of(array));
    return add_column(std::move(inner));
  };

  const auto width = static_cast<size_t>(column.arrays.front().n_children);
  column.children.resize(count * width);
  for (size_t child = 0; child < width; ++child) {
    ArrowArray* copies = add_inner([child](const ArrowArray& one) { return one.children[child]; });
    for (size_t i = 0; i < count; ++i) column.children[i * width + child] = copies + i;
  }
  if (column.arrays.front().dictionary != nullptr) {
    ArrowArray* copies = add_inner([](const ArrowArray& one) { return one.dictionary; });
    for (ArrowArray& array : column.arrays) array.dictionary = copies++;
  }
  for (const ArrowArray& array : column.arrays)
    column.buffers.insert(column.buffers.end(), array.buffers, array.buffers + array.n_buffers);

  const void** buffers = column.buffers.data();
  ArrowArray** children = column.children.data();
  for (ArrowArray& array : column.arrays) {
    array.buffers = std::exchange(buffers, buffers + array.n_buffers);
    array.children = std::exchange(children, children + width);
  }
  return column.arrays.data();
}

}  // namespace feedline
