// The public queues: typed rows of components, stacked on the way out.
#pragma once

#include <optional>
#include <variant>

#include "feedline/base/fork.h"
#include "feedline/queue/bounded_queue.h"
#include "feedline/value/value.h"

namespace feedline {

// An element is a dict if the components are named, a tuple if there are several, and otherwise the
// bare value. Safe on any number of threads.
class ValueQueue {
 public:
  struct Component {
    DType dtype;
    std::optional<Shape> shape;  // -1 stands for any size
  };
  struct Shuffling {
    size_t min_after_dequeue;
    uint64_t seed;
  };
  struct Options {
    size_t capacity = 1;
    std::vector<Component> components = {};
    Keys names = nullptr;
    bool pad = false;
    std::optional<Shuffling> shuffling = {};
  };

  explicit ValueQueue(Options options);

  const Options& options() const { return options_; }
  const HomeProcess& home() const { return home_; }

  // Makes an element of values that have the components' dtypes. Rejects wrong shapes.
  Value element_of(std::vector<Value> components) const;
  // The same for each row of `columns`. No element keeps the columns alive.
  std::vector<Value> elements_of(std::vector<Value> columns) const;

  // Stacks what `dequeue_many` gave.
  Value batch_of(std::span<const Value> elements) const;

  // As `BoundedQueue`'s, except that the end is thrown as kOutOfRange.
  bool try_enqueue(Value& element);
  void enqueue(std::span<Value> elements, size_t& enqueued, Deadline deadline);
  std::optional<Value> try_dequeue();
  Value dequeue(Deadline deadline);
  std::vector<Value> dequeue_many(size_t count, bool allow_fewer, Deadline deadline);
  // Undoes a dequeue.
  void give_back(std::vector<Value> elements);
  void close(bool cancel, std::optional<Error> error);
  size_t size();
  bool is_closed();

 private:
  using Fifo = BoundedQueue<FifoStorage<Value>>;
  using Shuffled = BoundedQueue<ShuffledStorage<Value>>;

  template <class Use>
  auto with_queue(const Use& use);

  Value assemble(std::vector<Value> components) const;
  const Value& component(const Value& element, size_t index) const;
  void check_shape(size_t index, const Shape& shape) const;
  void check_stackable(const std::vector<Value>& elements) const;

  Options options_;
  HomeProcess home_;
  std::variant<Fifo, Shuffled> queue_;
};

}  // namespace feedline
