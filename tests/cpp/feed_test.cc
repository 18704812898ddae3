#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "sample_feed.h"

namespace feedline::fixtures {
namespace {

using Batches = std::vector<std::string>;

Batches drain(Feed& feed) {
  Batches batches;
  while (const std::optional<Value> batch = feed.get()) batches.push_back(bytes_of(*batch));
  return batches;
}

class FeedTest : public ::testing::Test {
 protected:
  const Array names_ = write_sample_files(201);
  const Batches expected_ = drain(*sample_feed(names_, 1));
};

TEST_F(FeedTest, GivesTheSameOnAnyNumberOfThreads) {
  ASSERT_GT(expected_.size(), 50);
  for (const size_t threads : {2, 5, 16})
    EXPECT_EQ(drain(*sample_feed(names_, threads)), expected_);
}

TEST_F(FeedTest, ResumesWhereItWas) {
  const std::unique_ptr<Feed> feed = sample_feed(names_, 3);
  for (auto rest = expected_.begin(); rest != expected_.end(); ++rest, feed->get()) {
    if ((rest - expected_.begin()) % 9 != 0) continue;
    EXPECT_EQ(drain(*sample_feed(names_, 2, feed->state())), Batches(rest, expected_.end()));
  }
}

TEST_F(FeedTest, SeveralConsumersShareTheBatches) {
  const std::unique_ptr<Feed> feed = sample_feed(names_, 4);
  Batches theirs;
  std::thread other([&] { theirs = drain(*feed); });
  Batches all = drain(*feed);
  other.join();
  all.insert(all.end(), theirs.begin(), theirs.end());
  EXPECT_TRUE(std::ranges::is_permutation(all, expected_));
}

TEST_F(FeedTest, ClosingAtAnyMomentGivesAPrefixAndThenCancelled) {
  Random random(0);
  for (int round = 0; round < 60; ++round) {
    const std::unique_ptr<Feed> feed = sample_feed(names_, 1 + random.below(6));
    const std::chrono::microseconds delay(random.below(20'000));
    const std::jthread closer([&] {
      std::this_thread::sleep_for(delay);
      feed->state();
      feed->close();
    });
    size_t taken = 0;
    try {
      while (const std::optional<Value> batch = feed->get()) {
        ASSERT_EQ(bytes_of(*batch), expected_.at(taken++));
      }
      EXPECT_EQ(taken, expected_.size());
    } catch (const Error& error) {
      EXPECT_EQ(error.code, Code::kCancelled) << error.reason;
    }
  }
}

// Under a small limit jobs park, and so publish some results while they still work on others.
TEST(SkippedFailureTest, EachDropsItsLocals) {
  struct Raised final : Cause {
    explicit Raised(std::atomic<int>& dropped) : dropped(dropped) {}
    bool is_fatal() const override { return false; }
    bool is_fault_of_data() const override { return true; }
    void drop_locals() const noexcept override { ++dropped; }
    std::atomic<int>& dropped;
  };
  struct FailsOnOdd final : Op {
    Value apply(const Value& input, OpCall& /*call*/) const override {
      if (*input.as_array().data<int64_t>() % 2 == 0) return Array(DType::kUint8, {20'000});
      Error error(Code::kForeign, "odd");
      error.cause = std::make_shared<Raised>(dropped);
      throw Error(error);
    }
    mutable std::atomic<int> dropped = 0;
  };
  constexpr int64_t kCount = 4000;
  const auto op = std::make_shared<FailsOnOdd>();
  auto runtime = std::make_shared<Runtime>(
      RuntimeOptions{.num_threads = 3, .memory_limit = 400'000, .task_ns = 50'000'000});
  const auto setup = [&] { return StageSetup{*runtime, runtime->add_meter(), 0, true}; };
  const Array ids(DType::kInt64, {kCount});
  std::iota(ids.data<int64_t>(), ids.data<int64_t>() + kCount, 0);
  Stage& numbers = rows_stage(setup(), value_rows(ids), {});
  Stage& results = map_stage(setup(), numbers, map_step(op, {.keys = {""}}));
  Feed feed(runtime, skip_errors_stage(setup(), results, {}));
  int64_t kept = 0;
  while (feed.get()) ++kept;
  EXPECT_EQ(kept, kCount / 2);
  EXPECT_EQ(op->dropped, kCount / 2);
}

// Slow rows make the settler share each batch out among the workers.
TEST(SharedBatchTest, RowsLandInTheirPlaces) {
  struct Fill final : Op {
    Value apply(const Value& input, OpCall& call) const override {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      Array row = call.allocate_result(DType::kInt64, {2000});
      std::ranges::fill(row.items<int64_t>(), *input.as_array().data<int64_t>());
      return row;
    }
  };
  auto runtime = std::make_shared<Runtime>(RuntimeOptions{.num_threads = 4});
  const auto setup = [&] { return StageSetup{*runtime, runtime->add_meter()}; };
  Stage& numbers = generator_stage(setup(), [next = int64_t{0}]() mutable {
    Array number(DType::kInt64, {});
    *number.data<int64_t>() = next++;
    return std::optional<Value>(number);
  });
  Stage& rows = map_stage(setup(), numbers, map_step(std::make_shared<Fill>(), {.keys = {""}}));
  Feed feed(runtime, batch_stage(setup(), rows, {.size = 32}));
  for (int64_t first = 0; first < 320; first += 32) {
    const Array batch = feed.get().value_or(Value()).as_array();
    for (size_t i = 0; i < batch.size(); ++i) ASSERT_EQ(batch.data<int64_t>()[i], first + i / 2000);
  }
}

}  // namespace
}  // namespace feedline::fixtures
