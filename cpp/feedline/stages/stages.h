// The stages that a stream is built from. Each is defined in a file of its own under stages/, and
// belongs to `setup.runtime`, as its inputs must.
#pragma once

#include "feedline/engine/stage.h"
#include "feedline/engine/step.h"
#include "feedline/formats/record_format.h"
#include "feedline/formats/row_set.h"
#include "feedline/queue/value_queue.h"

namespace feedline {

struct Epochs {
  uint64_t first = 0;
  std::optional<uint64_t> count = 1;  // nothing for ever
  bool shuffle = false;
};
Stage& slice_stage(const StageSetup& setup, RowSetPtr rows, Epochs epochs);

// What a generator throws for one element that failed. Any other error ends it.
struct BadElement : Error {
  explicit BadElement(const Error& error) : Error(error) {}
};

// Gives nothing at its end. It is called on an ordering thread, and may wait.
using Generator = std::function<std::optional<Value>()>;
Stage& generator_stage(const StageSetup& setup, Generator generator);
Stage& queue_stage(const StageSetup& setup, std::shared_ptr<ValueQueue> queue);

struct ReadOptions {
  FormatPtr format;
  size_t cycle_length = 1;
  bool with_origin = false;
  // Whether asking for further names early is harmless: it is not if they come from outside.
  bool look_ahead = true;
};
// An input is a file name, or a tuple of that and a `ShardSlice` as three int64.
Stage& read_stage(const StageSetup& setup, Stage& names, const ReadOptions& options);

// Adds `step` to what each element is owed.
Stage& map_stage(const StageSetup& setup, Stage& input, StepPtr step);

// `step` gives a tuple, whose items replace the element. With `renumber`, each gets random numbers
// of its own; without, there must be at most one.
Stage& flatten_stage(const StageSetup& setup, Stage& input, StepPtr step, bool renumber);

Stage& skip_errors_stage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit);
Stage& shuffle_stage(const StageSetup& setup, Stage& input, size_t pool_size);

struct BatchOptions {
  enum class Remainder : uint8_t { kKeep, kDrop, kPad };

  uint64_t size = 1;
  Remainder remainder = Remainder::kKeep;
  bool dynamic_pad = false;
  std::vector<std::string> ragged_keys = {};
  // Only this share of each batch's rows is taken; `share_count` must divide `size`.
  uint64_t share_index = 0;
  uint64_t share_count = 1;
};
Stage& batch_stage(const StageSetup& setup, Stage& input, BatchOptions options);

// Bucket i takes the lengths from `boundaries[i - 1]` up to, but without, `boundaries[i]`.
Stage& bucket_stage(const StageSetup& setup, Stage& input, std::string key,
                    std::vector<int64_t> boundaries, const std::vector<size_t>& batch_sizes);
Stage& pack_stage(const StageSetup& setup, Stage& input, const std::string& key, int64_t length);

// Every `step`-th element from the `first` on, and at most `limit` of them: take, skip and shard.
Stage& select_stage(const StageSetup& setup, Stage& input, uint64_t first, uint64_t step,
                    uint64_t limit);

Stage& mix_stage(const StageSetup& setup, const std::vector<Stage*>& inputs,
                 const std::vector<double>& weights, bool stop_at_first);

}  // namespace feedline
