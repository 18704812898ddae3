// What a `BoundedQueue` keeps its elements in, which decides the order in which they leave.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "feedline/base/random.h"

namespace feedline {

template <class T>
class FifoStorage {
 public:
  using In = T;
  using Out = T;

  size_t size() const { return items_.size(); }
  size_t ready() const { return items_.size(); }
  size_t reserve() const { return 0; }
  void push(T item) { items_.push_back(std::move(item)); }
  void unpop(T item) { items_.push_front(std::move(item)); }
  T pop() {
    T item = std::move(items_.front());
    items_.pop_front();
    return item;
  }

 private:
  std::deque<T> items_;
};

// Hands out a member at random.
template <class T>
class ShuffledStorage {
 public:
  using In = T;
  using Out = T;

  ShuffledStorage(size_t min_after_dequeue, uint64_t seed)
      : reserve_(min_after_dequeue), random_(derive_seed(seed, 0)) {}

  size_t size() const { return items_.size(); }
  size_t ready() const { return items_.size(); }
  size_t reserve() const { return reserve_; }
  void push(T item) { items_.push_back(std::move(item)); }
  void unpop(T item) { push(std::move(item)); }
  T pop() {
    std::swap(items_[random_.below(items_.size())], items_.back());
    T item = std::move(items_.back());
    items_.pop_back();
    return item;
  }

 private:
  std::vector<T> items_;
  size_t reserve_;
  Random random_;
};

}  // namespace feedline
