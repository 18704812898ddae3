// A finite feed through every kind of stage, over files in memory.
#pragma once

#include "feedline/codecs/example/encoder.h"
#include "feedline/engine/feed.h"
#include "feedline/formats/tfrecord/writer.h"
#include "feedline/stages/stages.h"
#include "feedline/steps/steps.h"
#include "memory_files.h"

namespace feedline::fixtures {

// Every 50th record is no Example.
inline Array write_sample_files(int records_per_file) {
  MemoryFiles::get();
  Array names(DType::kString, {5});
  int64_t id = 0;
  for (Bytes& name : names.items<Bytes>()) {
    name = Bytes::copy_of(concat("memory://", id));
    TFRecordWriter writer(std::string(name.view()),
                          id % 2 == 0 ? Compression::kNone : Compression::kGzip, true);
    ExampleEncoder encoder;
    for (int i = 0; i < records_per_file; ++i) {
      Array tokens(DType::kInt64, {++id % 7});
      std::ranges::fill(tokens.items<int64_t>(), id);
      writer.write(id % 50 == 0 ? "\xff" : encoder.encode(Dict{make_keys({"t"}), {tokens}}));
    }
    writer.close();
  }
  return names;
}

inline std::unique_ptr<Feed> sample_feed(const Array& names, size_t num_threads,
                                         const std::optional<State>& state = {}) {
  auto runtime = std::make_shared<Runtime>(RuntimeOptions{.num_threads = num_threads});
  const auto setup = [&](bool tolerant = false) {
    return StageSetup{*runtime, runtime->add_meter(), 7, tolerant};
  };
  const auto parsed = [&](size_t cycle_length) -> Stage& {
    const RowSetPtr table = value_rows(names);
    const auto parser = std::make_shared<ExampleParser>(
        std::vector<FeatureSpec>{{.key = "t", .layout = FeatureSpec::Layout::kVarLen}});
    Stage& files = rows_stage(setup(true), table, {.count = 2, .shuffle = true});
    Stage& records = read_stage(setup(true), files, {tfrecord_format({}), cycle_length});
    Stage& mixed = shuffle_stage(setup(true), records, 9);
    return skip_errors_stage(setup(), map_stage(setup(true), mixed, parse_step(parser, "")), {});
  };
  const auto inside_mix = [&] {
    StageSetup shared = setup();
    shared.shares_thread = true;
    return shared;
  };
  Stage& buckets = bucket_stage(inside_mix(), parsed(3), {"t", {2, 5}, {3, 4, 5}});
  Stage& rows = unbatch_stage(setup(), buckets, "");
  Stage& whole = pack_whole_stage(setup(), slice_stage(setup(), parsed(1), 1, 2, 1000), {{"t"}, 5});
  Stage& both = mix_stage(setup(), {&rows, &whole}, {{{40, {2, 1}}, {UINT64_MAX, {1, 3}}}, false});
  Stage& lane = batch_stage(setup(), pack_stage(setup(), both, {{"t"}, 16, {}, 1}), {.size = 8});
  Stage& last = lanes_stage(setup(), {&lane}, 0, /*divided=*/false);
  return std::make_unique<Feed>(runtime, last, state);
}

inline std::string bytes_of(const Value& batch) {
  const Array tokens = batch.at("t").as_array();
  return {tokens.data(), tokens.nbytes()};
}

}  // namespace feedline::fixtures
