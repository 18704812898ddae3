// The stages that a stream is built from. Each is defined in the file of its name, and belongs to
// `setup.runtime`, as its inputs must.
#pragma once

#include <functional>

#include "feedline/base/weighted_choice.h"
#include "feedline/engine/stage.h"
#include "feedline/engine/step.h"
#include "feedline/formats/record_format.h"
#include "feedline/formats/row_set.h"
#include "feedline/ops/op.h"
#include "feedline/queue/value_queue.h"

namespace feedline {

// Sources. Each takes a `salt`, which changes its elements' draws but not their order, so that
// equal sources in the branches of a `mix` draw apart. A salt of 0 changes nothing.

inline Random salted(Random random, uint64_t salt) {
  return salt != 0 ? random.child(salt) : random;
}

struct Epochs {
  uint64_t first = 0;
  std::optional<uint64_t> count = 1;  // nothing for ever
  bool shuffle = false;
  // With a weight for each row, an epoch is as many draws with replacement as there are rows.
  std::shared_ptr<const WeightedChoice> weights = nullptr;
  uint64_t repeats = 1;  // how many times running each pair of rows comes
};
Stage& rows_stage(const StageSetup& setup, RowSetPtr rows, Epochs epochs, uint64_t salt = 0);

// What a generator throws for one element that failed. Any other error ends it.
struct BadElement : Error {
  explicit BadElement(const Error& error) : Error(error) {}
};

// Gives nothing at its end. It is called on an ordering thread, and may wait.
using Generator = std::function<std::optional<Value>()>;
Stage& generator_stage(const StageSetup& setup, Generator generator, uint64_t salt = 0);
Stage& queue_stage(const StageSetup& setup, std::shared_ptr<ValueQueue> queue, uint64_t salt = 0);

struct ReadOptions {
  FormatPtr format;
  size_t cycle_length = 1;
  bool with_origin = false;
  // Whether asking for further names early is harmless: it is not if they come from outside.
  bool look_ahead = true;
  size_t names_in_an_epoch = SIZE_MAX;  // at most
};
// An input is a file name, or a tuple of that and int64 numbers for `CursorOptions::part`.
Stage& read_stage(const StageSetup& setup, Stage& names, const ReadOptions& options);

// Adds `step` to those that are pending for each element.
Stage& map_stage(const StageSetup& setup, Stage& input, StepPtr step);

// `predicate` gives a bool array.
Stage& filter_stage(const StageSetup& setup, Stage& input, OpPtr predicate);

// Splits the value at the key path `only` along its first axis.
Stage& unbatch_stage(const StageSetup& setup, Stage& input, std::string only);

// Makes the children of one element of a `flat_map`. All calls come from one worker.
class ChildSource {
 public:
  virtual ~ChildSource() = default;

  // Hands children to `take`, until that returns false or none is left. Returns whether more may
  // follow. An error ends the children.
  virtual bool make(const std::function<bool(Value)>& take) = 0;
};
using Expand = std::function<std::unique_ptr<ChildSource>(Value)>;
Stage& flat_map_stage(const StageSetup& setup, Stage& input, Expand expand);

// `limit` is for each epoch of each source.
Stage& skip_errors_stage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit);

// Without `keyed`, the pool's slots are visited in their own order, as version 1 did.
Stage& shuffle_stage(const StageSetup& setup, Stage& input, size_t pool_size, bool keyed = true);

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

// Keeps the elements whose origins, hashed with `seed` to a number from 0 to 1, lie in [low, high).
Stage& split_stage(const StageSetup& setup, Stage& input, uint64_t seed, double low, double high);

struct MixOptions {
  std::vector<double> weights;
  bool stop_at_first = true;
  // Elements get the epoch of the slowest input in place of their own. `read` needs that, since it
  // finishes each epoch of its names before the next.
  bool joins_epochs = false;
};
Stage& mix_stage(const StageSetup& setup, const std::vector<Stage*>& inputs,
                 const MixOptions& options);

}  // namespace feedline
