// The inner loops of the core, on one thread and in the cache.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "../../tests/cpp/memory_files.h"
#include "feedline/base/cpu.h"
#include "feedline/codecs/example/encoder.h"
#include "feedline/codecs/example/parser.h"
#include "feedline/queue/bounded_queue.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

constexpr int64_t kBatch = 256;

void QueueHandOff(benchmark::State& state) {
  BoundedQueue<FifoStorage<int>> queue(state.range(0));
  const std::jthread consumer([&] {
    while (queue.pop()) {
    }
  });
  for ([[maybe_unused]] auto _ : state) queue.push(1);
  queue.close();
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(QueueHandOff)->ArgName("capacity")->Arg(16)->Arg(1024)->UseRealTime();

void Crc(benchmark::State& state) {
  limit_cpu_level(state.range(1) != 0 ? CpuLevel::kWide : CpuLevel::kPortable);
  const std::string bytes(state.range(0), 'x');
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(crc32c(bytes));
  state.SetBytesProcessed(state.iterations() * state.range(0));
  limit_cpu_level(CpuLevel::kWide);
}
BENCHMARK(Crc)->ArgNames({"bytes", "native"})->ArgsProduct({{700, 100'000}, {0, 1}});

void Framing(benchmark::State& state) {
  const std::string record = fixtures::framed(std::string(state.range(0), 'x'));
  std::string file;
  while (file.size() < (8 << 20)) file += record;
  for ([[maybe_unused]] auto _ : state) {
    state.PauseTiming();
    TFRecordCursor cursor(std::make_unique<fixtures::MemoryFile>(file), {}, {.path = "file"});
    state.ResumeTiming();
    for (Record one; cursor.next(one);) benchmark::DoNotOptimize(one);
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(file));
}
BENCHMARK(Framing)->ArgName("bytes")->Arg(100)->Arg(3000)->Arg(1 << 20);

// What one worker must do for a local file of 32 MB: read it, or only split it for the others.
void OneFile(benchmark::State& state) {
  const std::string record = fixtures::framed(std::string(state.range(0), 'x'));
  const std::string path = std::filesystem::temp_directory_path() / concat("feedline-", getpid());
  const auto count = (32 << 20) / std::ssize(record);
  const std::unique_ptr<Sink> sink = create_file(path, /*atomic=*/false);
  for (int64_t i = 0; i < count; ++i) sink->write(record);
  sink->commit();
  for ([[maybe_unused]] auto _ : state) {
    TFRecordCursor cursor(open_file(path), {}, {.path = path});
    for (Record one; cursor.next(one);) {
      while (state.range(1) != 0 && cursor.split_off(256 << 10, UINT64_MAX)) {
      }
    }
  }
  state.SetItemsProcessed(state.iterations() * count);
  std::filesystem::remove(path);
}
BENCHMARK(OneFile)->ArgNames({"bytes", "split"})->ArgsProduct({{700, 3000, 110'000}, {0, 1}});

// `columns` int64 features of `width` values, each of 1 to 3 bytes.
void Parse(benchmark::State& state) {
  const int64_t width = state.range(1);
  std::vector<FeatureSpec> specs;
  specs.reserve(state.range(0));
  for (int64_t i = 0; i < state.range(0); ++i) {
    specs.push_back({.key = concat("feature_", i), .shape = {width}});
  }
  Random random(0);
  std::vector<Bytes> records;
  while (records.size() < kBatch) {
    Dict row;
    for (const FeatureSpec& spec : specs) {
      const Array values(DType::kInt64, {width});
      for (int64_t& value : values.items<int64_t>()) value = random.below(128 << random.below(10));
      row.set(spec.key, values);
    }
    records.push_back(Bytes::copy_of(ExampleEncoder().encode(row)));
  }
  const ExampleParser parser(specs);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(parser.parse_all(records));
  state.SetItemsProcessed(state.iterations() * kBatch);
}
BENCHMARK(Parse)->ArgNames({"columns", "width"})->Args({40, 1})->Args({1, 512});

void Stack(benchmark::State& state) {
  std::vector<Value> rows;
  while (rows.size() < kBatch) {
    const Array image = Array::zeros(DType::kUint8, {state.range(0)});
    rows.emplace_back(Tuple{{image, Array::zeros(DType::kInt64, {})}});
  }
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(stack(rows));
  state.SetItemsProcessed(state.iterations() * kBatch);
}
BENCHMARK(Stack)->ArgName("bytes")->Arg(16)->Arg(3072);

}  // namespace
}  // namespace feedline
