// The stages that a stream is built from. Each is defined in the file of its name, and belongs to
// `setup.runtime`, as its inputs must.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "feedline/base/weighted_choice.h"
#include "feedline/engine/stage.h"
#include "feedline/engine/step.h"
#include "feedline/formats/record_format.h"
#include "feedline/formats/row_set.h"
#include "feedline/ops/op.h"
#include "feedline/queue/value_queue.h"
#include "feedline/value/padding.h"

namespace feedline {

struct Epochs {
  uint64_t first = 0;
  std::optional<uint64_t> count = 1;  // nothing for ever
  bool shuffle = false;
  // With a weight for each row, an epoch is as many draws with replacement as there are rows.
  std::shared_ptr<const WeightedChoice> weights = nullptr;
  uint64_t repeats = 1;  // how many times running each pair of rows comes
  uint64_t shards = 1;   // how many will divide the rows, each of which is to get whole pairs
};
Stage& rows_stage(const StageSetup& setup, RowSetPtr rows, Epochs epochs);

// Each input is the number of a block of `rows`.
Stage& blocks_stage(const StageSetup& setup, Stage& numbers, RowSetPtr rows, uint64_t block);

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
  size_t names_in_an_epoch = SIZE_MAX;  // at most
  // Even under `skip_errors`, damage that costs an unknown number of records is thrown.
  bool keeps_count = false;
};
// An input is a file name, or a tuple of that and int64 numbers for `CursorOptions::part`.
Stage& read_stage(const StageSetup& setup, Stage& names, const ReadOptions& options);

// Adds `step` to those that are pending for each element.
Stage& map_stage(const StageSetup& setup, Stage& input, StepPtr step);

// Each input is a tuple of an element, and a bool that says whether to keep it.
Stage& filter_stage(const StageSetup& setup, Stage& input);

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
struct Expand {
  std::function<std::unique_ptr<ChildSource>(Value, Random, Place)> children_of;
};
Stage& flat_map_stage(const StageSetup& setup, Stage& input, Expand expand);

// What becomes of an element whose data is bad. All but the first are for the streams of a zip.
enum class Skipping : uint8_t {
  kDrop,
  kLeaveGap,  // a failure that `was_skipped` keeps its place, for a `paired_stage`
  kForbid,    // nothing can keep the place, so it is left to a later `skip_errors`, or thrown
};
// `limit` is for each epoch of each source.
Stage& skip_errors_stage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit,
                         Skipping skipping = Skipping::kDrop);

// Without `keyed`, the pool's slots are visited in their own order, as version 1 did.
Stage& shuffle_stage(const StageSetup& setup, Stage& input, size_t pool_size, bool keyed = true);

// What becomes of a batch that is short.
enum class Remainder : uint8_t {
  kKeep,
  kDrop,
  kPad,     // dicts, which get the key "valid"
  kPadAny,  // other rows too, as runs of earlier releases did
};
inline bool pads(Remainder remainder) { return remainder >= Remainder::kPad; }

struct BatchOptions {
  uint64_t size = 1;
  Remainder remainder = Remainder::kKeep;
  std::optional<PadValues> padding = {};  // set if unequal shapes are padded
  std::vector<std::string> ragged_keys = {};
  // Only this share of each batch's rows is taken; `share_count` must divide `size`.
  uint64_t share_index = 0;
  uint64_t share_count = 1;
  PadSide pad_side = PadSide::kRight;
  bool lists_rows = false;  // and does not stack them
};
Stage& batch_stage(const StageSetup& setup, Stage& input, BatchOptions options);

struct BucketOptions {
  std::string key;
  // Bucket i takes the lengths from `boundaries[i - 1]` up to, but without, `boundaries[i]`.
  std::vector<double> boundaries;
  std::vector<size_t> batch_sizes;  // the most rows; each a multiple of `multiple_of`
  Remainder remainder = Remainder::kKeep;
  PadValues padding = {};
  bool pads_to_boundary = false;  // the boundaries must then be whole, and fit `max_total`
  // Steps that leave `key` alone, and so can wait until an element has its batch.
  std::vector<StepPtr> late_steps = {};
  PadSide pad_side = PadSide::kRight;
  // Bounds a batch's rows times its longest length. A batch is then short only if its rows are no
  // multiple of `multiple_of`.
  std::optional<double> max_total = {};
  size_t multiple_of = 1;
  bool lists_rows = false;  // and does not stack them
  // Only this share of each batch's rows is kept; `share_count` must divide their number.
  size_t share_index = 0;
  size_t share_count = 1;
};
Stage& bucket_stage(const StageSetup& setup, Stage& input, BucketOptions options);

// What becomes of a sequence that is longer than a packed row.
enum class TooLong : uint8_t { kSplit, kTrim, kDrop };

struct PackOptions {
  std::vector<std::string> keys;  // of sequences of equal lengths
  int64_t length = 1;
  PadValues padding = {};
  int64_t overlap = 0;  // below `length`
  TooLong too_long = TooLong::kSplit;
};
// Runs sequences on from row to row.
Stage& pack_stage(const StageSetup& setup, Stage& input, const PackOptions& options);
// Splits only those that are longer than a row. It knows no `overlap`.
Stage& pack_whole_stage(const StageSetup& setup, Stage& input, const PackOptions& options);

// Every `step`-th element from the `first` on, and at most `limit` of them: take, skip and shard.
Stage& slice_stage(const StageSetup& setup, Stage& input, uint64_t first, uint64_t step,
                   uint64_t limit);

// Keeps the elements whose origins, hashed with `seed` to a number from 0 to 1, lie in [low, high).
struct SplitOptions {
  uint64_t seed;
  double low;
  double high;
  // By path, what is hashed in place of a base name that several files have.
  std::unordered_map<std::string, std::string> longer_names = {};
};
Stage& split_stage(const StageSetup& setup, Stage& input, SplitOptions options);

// The weights of the draws up to, but without, the one numbered `until`.
struct MixPhase {
  uint64_t until;
  std::vector<double> weights;
};
struct MixOptions {
  std::vector<MixPhase> phases;  // the last lasts until UINT64_MAX
  bool stop_at_first = true;
  // Elements get the epoch of the slowest input in place of their own. `read` needs that, since it
  // finishes each epoch of its names before the next.
  bool joins_epochs = false;
};
Stage& mix_stage(const StageSetup& setup, const std::vector<Stage*>& inputs,
                 const MixOptions& options);

Stage& concatenate_stage(const StageSetup& setup, const std::vector<Stage*>& inputs);

struct ZipOptions {
  Keys keys = nullptr;  // null for tuples
  // Pairs of inputs whose elements must come from the same records.
  std::vector<std::pair<size_t, size_t>> twins = {};
};
Stage& zip_stage(const StageSetup& setup, const std::vector<Stage*>& inputs, ZipOptions options);

// What the `paired_stage`s of one zip share. One thread must drive them all, and save them only
// when each has given as many elements as the others.
struct Pairing {
  Pairing() = default;
  Pairing(const Pairing&) = delete;

  struct Stream {
    Stage* input;
    std::deque<Item> waiting = {};
    bool has_ended = false;
  };
  std::deque<Stream> streams;
};
// Leaves out the places where any stream of `pairing` has a gap.
Stage& paired_stage(const StageSetup& setup, Stage& input, std::shared_ptr<Pairing> pairing);

// Joins a batch of each input. They are the lanes from the one numbered `first` on. If they are
// `divided` among ranks, the feed's state has the position of each lane by itself.
Stage& lanes_stage(const StageSetup& setup, const std::vector<Stage*>& inputs, uint64_t first,
                   bool divided);

// Gives each element other draws, by `setup.seed`, and leaves their order as it is.
Stage& salt_stage(const StageSetup& setup, Stage& input);

// Notes the progress of `input` as the gauge `number` of a probe.
Stage& gauge_stage(const StageSetup& setup, Stage& input, size_t number);

// An element from other machines, each of which has made the batch of some of its lanes.
struct Received {
  std::vector<Value> parts;
  State position;  // of the senders, after it
};
struct ReceivingOptions {
  std::function<std::optional<Received>()> receive;  // waits, and gives nothing at the end
  State start;
  std::optional<PadValues> pad_values;  // if the lanes pad
  PadSide pad_side;
};
// Its state is the position of the senders.
Stage& received_stage(const StageSetup& setup, ReceivingOptions options);

// In place of each element, a tuple of the path and the number of each record in it, as bytes.
Stage& origins_stage(const StageSetup& setup, Stage& input);

// Python gets each of these under its name. It binds those that take Python's own objects by hand.
template <class Offer>
void list_stages(const Offer& offer) {
  offer("batch_stage", batch_stage);
  offer("blocks_stage", blocks_stage);
  offer("bucket_stage", bucket_stage);
  offer("concatenate_stage", concatenate_stage);
  offer("filter_stage", filter_stage);
  offer("gauge_stage", gauge_stage);
  offer("lanes_stage", lanes_stage);
  offer("map_stage", map_stage);
  offer("mix_stage", mix_stage);
  offer("origins_stage", origins_stage);
  offer("pack_stage", pack_stage);
  offer("pack_whole_stage", pack_whole_stage);
  offer("paired_stage", paired_stage);
  offer("queue_stage", queue_stage);
  offer("read_stage", read_stage);
  offer("rows_stage", rows_stage);
  offer("salt_stage", salt_stage);
  offer("shuffle_stage", shuffle_stage);
  offer("skip_errors_stage", skip_errors_stage);
  offer("slice_stage", slice_stage);
  offer("split_stage", split_stage);
  offer("unbatch_stage", unbatch_stage);
  offer("zip_stage", zip_stage);
}

}  // namespace feedline
