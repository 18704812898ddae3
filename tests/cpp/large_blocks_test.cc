#include "feedline/memory/large_blocks.h"

#include <gtest/gtest.h>

#include <mutex>
#include <thread>
#include <vector>

#include "feedline/base/random.h"

namespace feedline::fixtures {
namespace {

class LargeBlocksTest : public ::testing::Test {
 protected:
  void SetUp() override { trim_large_blocks(); }
  void TearDown() override {
    limit_idle_large_blocks(INT64_MAX);
    trim_large_blocks();
  }

  const SizeClass kind_ = size_class(100'000);
};

TEST_F(LargeBlocksTest, AThreadGetsItsOwnBlockFirstAndThenAnothers) {
  void* own = take_large_block(kind_);
  void* other = take_large_block(kind_);
  put_large_block(kind_, own);
  std::thread([&] { put_large_block(kind_, other); }).join();
  for (void* expected : {own, other}) EXPECT_EQ(take_large_block(kind_), expected);
  for (void* block : {own, other}) put_large_block(kind_, block);
}

TEST_F(LargeBlocksTest, NoBlockHasTwoOwnersWhileThreadsSwapAndEvictThem) {
  struct Held {
    SizeClass kind;
    uint64_t* block;
    uint64_t stamp;  // at both ends
    uint64_t& last() const { return block[kind.size / sizeof stamp - 1]; }
  };
  const auto give_back = [](const Held& held) {
    EXPECT_EQ(held.block[0], held.stamp);
    EXPECT_EQ(held.last(), held.stamp);
    put_large_block(held.kind, held.block);
  };
  std::mutex mutex;
  std::vector<Held> shared;
  const auto work = [&](uint64_t seed) {
    Random random(seed);
    for (int round = 0; round < 2000; ++round) {
      const SizeClass kind = size_class(40'000 << random.below(8));
      Held held = {kind, static_cast<uint64_t*>(take_large_block(kind)), random.bits()};
      held.block[0] = held.last() = held.stamp;
      if (round % 100 == 0) limit_idle_large_blocks(round % 200 == 0 ? 0 : INT64_MAX);
      if (random.below(2) == 0) {
        const std::lock_guard lock(mutex);
        if (shared.size() < 16) {
          shared.push_back(held);
          continue;
        }
        std::swap(held, shared[random.below(16)]);
      }
      give_back(held);
    }
  };
  std::vector<std::jthread> threads(6);
  for (uint64_t seed = 0; seed < threads.size(); ++seed) threads[seed] = std::jthread(work, seed);
  threads.clear();
  for (const Held& held : shared) give_back(held);
}

}  // namespace
}  // namespace feedline::fixtures
