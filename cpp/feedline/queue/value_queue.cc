#include "feedline/queue/value_queue.h"

#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

Shape shape_of(const Value& value) {
  const auto* array = value.get<Array>();
  return array != nullptr ? array->shape() : Shape();
}

}  // namespace

ValueQueue::ValueQueue(Options options)
    : options_(std::move(options)), queue_(std::in_place_type<Fifo>, options_.capacity) {
  if (const auto& shuffling = options_.shuffling) {
    queue_.emplace<Shuffled>(options_.capacity,
                             ShuffledStorage<Value>(shuffling->min_after_dequeue, shuffling->seed));
  }
}

template <class Use>
auto ValueQueue::with_queue(const Use& use) {
  home_.require("queue");
  return std::visit(use, queue_);
}

Value ValueQueue::assemble(std::vector<Value> components) const {
  if (options_.names) return Dict{options_.names, std::move(components)};
  if (components.size() > 1) return Tuple{std::move(components)};
  return std::move(components.front());
}

const Value& ValueQueue::component(const Value& element, size_t index) const {
  const std::vector<Value>* components = element.children();
  return components != nullptr ? (*components)[index] : element;
}

void ValueQueue::check_shape(size_t index, const Shape& shape) const {
  const std::optional<Shape>& wanted = options_.components[index].shape;
  const auto fits = [](int64_t dim, int64_t want) { return want == -1 || dim == want; };
  if (!wanted || std::equal(shape.begin(), shape.end(), wanted->begin(), wanted->end(), fits)) {
    return;
  }
  reject("vals: component ", options_.names ? quote((*options_.names)[index]) : concat(index),
         " has the shape ", shape, ", but the queue's shapes ask for ", *wanted);
}

Value ValueQueue::element_of(std::vector<Value> components) const {
  for (size_t i = 0; i < components.size(); ++i) check_shape(i, shape_of(components[i]));
  return assemble(std::move(components));
}

std::vector<Value> ValueQueue::elements_of(std::vector<Value> columns) const {
  const Value batch = assemble(std::move(columns));
  const int64_t count = under_key("vals", [&] { return row_count(batch); });
  for (size_t i = 0; i < options_.components.size() && count > 0; ++i) {
    check_shape(i, shape_of(component(batch, i)).without_first());
  }
  std::vector<Value> elements;
  elements.reserve(count);
  for (int64_t row = 0; row < count; ++row) {
    for_each_leaf(elements.emplace_back(row_of(batch, row)), [](Value& leaf) {
      if (auto* array = leaf.get<Array>()) *array = array->copy();
    });
  }
  return elements;
}

bool ValueQueue::try_enqueue(Value& element) {
  return with_queue([&](auto& queue) { return queue.try_push(element); });
}

void ValueQueue::enqueue(std::span<Value> elements, size_t& enqueued, Deadline deadline) {
  with_queue([&](auto& queue) { queue.push_many(elements, enqueued, deadline); });
}

std::optional<Value> ValueQueue::try_dequeue() {
  return with_queue([](auto& queue) { return queue.try_pop(); });
}

Value ValueQueue::dequeue(Deadline deadline) {
  std::optional<Value> element = with_queue([&](auto& queue) { return queue.pop(deadline); });
  if (!element) fail(Code::kOutOfRange, "the queue is closed and empty");
  return std::move(*element);
}

std::vector<Value> ValueQueue::dequeue_many(size_t count, bool allow_fewer, Deadline deadline) {
  if (count == 0) return {};
  const size_t least = allow_fewer ? 1 : count;
  auto elements = with_queue([&](auto& queue) {
    return queue.pop_many(least, count, deadline, [this](auto& taken) { check_stackable(taken); });
  });
  if (!elements) fail(Code::kOutOfRange, "the queue is closed with fewer than ", least, " left");
  return std::move(*elements);
}

void ValueQueue::give_back(std::vector<Value> elements) {
  with_queue([&](auto& queue) {
    queue.with_storage([&](auto& pool) {
      for (; !elements.empty(); elements.pop_back()) pool.unpop(std::move(elements.back()));
    });
  });
}

void ValueQueue::check_stackable(const std::vector<Value>& elements) const {
  for (size_t i = 0; i < options_.components.size(); ++i) {
    if (options_.components[i].shape) continue;
    const Shape first = shape_of(component(elements.front(), i));
    for (const Value& element : elements) {
      const Shape other = shape_of(component(element, i));
      if (other == first) continue;
      reject("cannot stack the shapes ", first, " and ", other, " of component ", i,
             "; dequeue them one by one, or use a PaddingFIFOQueue");
    }
  }
}

Value ValueQueue::batch_of(std::span<const Value> elements) const {
  if (!elements.empty())
    return stack(elements, {.padding = options_.pad ? &kZeroPadding : nullptr});
  std::vector<Value> columns;
  for (const auto& [dtype, row_shape] : options_.components) {
    Shape shape = {0};
    for (const int64_t dim : row_shape.value_or(Shape())) shape.push_back(dim == -1 ? 0 : dim);
    columns.emplace_back(Array(dtype, shape));
  }
  return assemble(std::move(columns));
}

void ValueQueue::close(bool cancel, std::optional<Error> error) {
  with_queue([&](auto& queue) { queue.close(cancel, std::move(error)); });
}

size_t ValueQueue::size() {
  return with_queue([](auto& queue) { return queue.size(); });
}

bool ValueQueue::is_closed() {
  return with_queue([](auto& queue) { return queue.is_closed(); });
}

}  // namespace feedline
