#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "feedline/queue/bounded_queue.h"

namespace feedline {
namespace {

using Fifo = BoundedQueue<FifoStorage<int>>;
using Numbers = std::vector<int>;
using namespace std::chrono_literals;

constexpr auto kAcceptAll = [](const Numbers&) {};

Deadline after(Clock::duration time) { return Clock::now() + time; }

template <class Work>
std::optional<Code> code_of(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error.code;
  }
}

TEST(QueueTest, ATimeoutTakesNothing) {
  Fifo queue(2);
  queue.push(1);
  EXPECT_EQ(code_of([&] { queue.pop_many(2, 2, after(1ms), kAcceptAll); }),
            Code::kDeadlineExceeded);
  queue.push(2);
  EXPECT_EQ(code_of([&] { queue.push(3, after(1ms)); }), Code::kDeadlineExceeded);
  EXPECT_EQ(queue.pop_many(2, 2, {}, kAcceptAll), (Numbers{1, 2}));
}

TEST(QueueTest, AnErrorComesAfterWhatIsQueuedAndReplacesACleanEnd) {
  Fifo queue(2);
  queue.push(1);
  queue.close();
  queue.close(false, Error(Code::kDataLoss, "first"));
  queue.close(false, Error(Code::kNotFound, "second"));
  EXPECT_EQ(code_of([&] { queue.push(2); }), Code::kCancelled);
  EXPECT_EQ(queue.pop(), 1);
  EXPECT_EQ(code_of([&] { queue.pop(); }), Code::kDataLoss);
}

TEST(QueueTest, AWaitingProducerFinishesUnlessCancelled) {
  for (const bool cancel : {false, true}) {
    Fifo queue(1);
    Numbers items = {1, 2, 3};
    size_t pushed = 0;
    std::thread producer([&] { code_of([&] { queue.push_many(items, pushed); }); });
    while (queue.size() == 0) std::this_thread::yield();
    queue.close(cancel);
    EXPECT_EQ(queue.pop_many(1, 5, {}, kAcceptAll), cancel ? Numbers{1} : (Numbers{1, 2, 3}));
    producer.join();
    EXPECT_EQ(queue.pop(), std::nullopt);
  }
}

TEST(QueueTest, AShuffledStorageKeepsItsReserveUntilClosed) {
  BoundedQueue queue(4, ShuffledStorage<int>(2, 0));
  for (int i = 0; i < 3; ++i) queue.push(i);
  EXPECT_TRUE(queue.try_pop());
  EXPECT_FALSE(queue.try_pop());
  queue.close();
  EXPECT_TRUE(queue.pop_many(2, 2, {}, kAcceptAll));
}

TEST(QueueTest, AnInterruptEndsAWait) {
  Fifo queue(1);
  const Interrupt interrupt([] { fail(Code::kInterrupted, "stop"); }, /*poll=*/true);
  EXPECT_EQ(code_of([&] { queue.pop(); }), Code::kInterrupted);
  queue.push(1);
  EXPECT_EQ(queue.pop(), 1);
}

// Eight producers and eight consumers, with random sizes and timeouts, and a close in the middle.
template <class Queue>
void stress(Queue& queue, Random random) {
  constexpr int kThreads = 8;
  constexpr int kEach = 2000;
  std::vector<std::atomic<int>> balance(kThreads * kEach);
  const auto produce = [&](int first, Random own) {
    for (int next = first; next < first + kEach && !queue.is_closed();) {
      Numbers items(std::min<int>(1 + own.below(9), first + kEach - next));
      std::iota(items.begin(), items.end(), next);
      size_t pushed = 0;
      code_of([&] { queue.push_many(items, pushed, after(1us * own.below(300))); });
      for (; pushed > 0; --pushed) ++balance[next++];
    }
  };
  const auto consume = [&](Random own) {
    while (true) {
      std::optional items = Numbers();  // what a timeout leaves
      code_of([&] {
        items = queue.pop_many(1, 1 + own.below(9), after(1us * own.below(300)), kAcceptAll);
      });
      if (!items) return;
      for (const int item : *items) --balance[item];
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back(produce, i * kEach, random.split());
      threads.emplace_back(consume, random.split());
    }
    std::this_thread::sleep_for(1us * random.below(30'000));
    queue.close(random.below(2) == 0);
  }
  EXPECT_EQ(std::count(balance.begin(), balance.end(), 0), kThreads * kEach);
}

TEST(QueueTest, NothingIsLostOrDoubledUnderStress) {
  for (uint64_t seed = 0; seed < 15; ++seed) {
    Fifo fifo(5);
    stress(fifo, Random(seed));
    BoundedQueue shuffled(6, ShuffledStorage<int>(3, seed));
    stress(shuffled, Random(seed));
  }
}

}  // namespace
}  // namespace feedline
