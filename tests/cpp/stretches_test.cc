// Several workers on one file give just what one does.
#include <gtest/gtest.h>

#include <cstdio>
#include <numeric>
#include <thread>

#include "feedline/engine/feed.h"
#include "feedline/formats/tar/sample_reader.h"
#include "feedline/stages/stages.h"
#include "memory_files.h"

namespace feedline::fixtures {
namespace {

using Lines = std::vector<std::string>;

std::string tar_member(const std::string& name, std::string data) {
  std::string header(tar::kBlock, '\0');
  name.copy(header.data(), name.size());
  std::snprintf(&header[124], 12, "%011o", static_cast<unsigned>(data.size()));
  header.replace(148, 9, "        0");
  std::snprintf(&header[148], 8, "%06o",
                std::accumulate(header.begin(), header.end(), 0U) & 0xffff);
  data.resize((data.size() + tar::kBlock - 1) / tar::kBlock * tar::kBlock);
  return header + data;
}

enum class Container : uint8_t { kTFRecord, kTar };

class StretchTest : public ::testing::TestWithParam<Container> {
 protected:
  // Its records lie on both sides of each size at which reading changes its ways.
  void make_file(int records) {
    file_.clear();
    starts_.clear();
    for (int i = 0; i < records; ++i) {
      starts_.push_back(file_.size());
      const std::string payload(random_.below(i % 4 == 3 ? 300 : 200'000), static_cast<char>(i));
      file_ += is_tar_ ? tar_member(concat(i, ".cls"), "1") + tar_member(concat(i, ".bin"), payload)
                       : framed(payload);
    }
    if (is_tar_) file_.append(2 * tar::kBlock, '\0');
  }

  void damage_file() {
    const size_t start = starts_[1 + random_.below(starts_.size() - 1)];
    const size_t at =
        std::min(start + random_.below(size_t{12} << random_.below(14)), file_.size() - 1);
    const uint64_t way = random_.below(3);
    if (way == 0) file_[at] ^= 1;
    if (way == 1) file_.erase(at, 1 + random_.below(2000));
    if (way == 2) file_.resize(at);
  }

  // All about each record and any error. Stretches are read last, as if their workers were slow.
  Lines read_cursor(bool resynchronise, bool split) {
    const auto describe = [](const Record& one) {
      return concat(one.position.record, " ", one.position.offset, " ", one.end, " ",
                    one.damage ? one.damage->reason : concat(crc32c(one.bytes.view())));
    };
    const auto cursor = format_->open(std::make_unique<MemoryFile>(file_),
                                      {.path = "file", .resynchronise = resynchronise});
    Lines lines;
    std::vector<std::pair<size_t, RecordStretch>> stretches;
    try {
      for (Record record; cursor->next(record);) {
        lines.push_back(describe(record));
        while (split && random_.below(4) != 0) {
          auto stretch = cursor->split_off(1 + random_.below(400'000), 1 + random_.below(5));
          if (!stretch) break;
          lines.resize(lines.size() + stretch->records);
          stretches.emplace_back(lines.size() - stretch->records, std::move(*stretch));
        }
      }
    } catch (const Error& error) {
      lines.push_back(error.reason);
    }
    for (auto& [line, stretch] : stretches) {
      for (Record record; stretch.cursor->next(record);) lines.at(line++) = describe(record);
      records_split_off_ += stretch.records;
    }
    return lines;
  }

  std::unique_ptr<Feed> start(size_t threads, const std::optional<State>& state = {}) const {
    Array names(DType::kString, {1});
    names.items<Bytes>()[0] = Bytes::copy_of(kUrl);
    auto runtime = std::make_shared<Runtime>(RuntimeOptions{.num_threads = threads});
    const auto setup = [&] { return StageSetup{*runtime, runtime->add_meter()}; };
    Stage& files = rows_stage(setup(), value_rows(names), {});
    return std::make_unique<Feed>(runtime, read_stage(setup(), files, {format_}), state);
  }

  void serve_file() const { MemoryFiles::get().create(kUrl)->write(file_); }

  static Lines read_feed(Feed& feed, size_t most = SIZE_MAX) {
    Lines lines;
    try {
      while (lines.size() < most) {
        const std::optional<Value> record = feed.get();
        if (!record) break;
        lines.push_back(concat(crc32c(record->as_bytes().view())));
      }
    } catch (const Error& error) {
      lines.push_back(error.reason);
    }
    return lines;
  }

  static constexpr const char* kUrl = "memory://one";
  const bool is_tar_ = GetParam() == Container::kTar;
  const FormatPtr format_ = is_tar_ ? tar::sample_format(std::nullopt) : tfrecord_format({});
  Random random_{0};
  std::string file_;
  std::vector<size_t> starts_;
  uint64_t records_split_off_ = 0;
};
INSTANTIATE_TEST_SUITE_P(OneFile, StretchTest,
                         ::testing::Values(Container::kTFRecord, Container::kTar));

TEST_P(StretchTest, GiveTheRecordsAndTheDamageOfTheirCursor) {
  for (int round = 0; round < 60; ++round) {
    make_file(12);
    if (round > 0) damage_file();
    for (const bool resynchronise : {false, true}) {
      const Lines expected = read_cursor(resynchronise, /*split=*/false);
      ASSERT_TRUE(round > 0 || expected.size() == 12);
      ASSERT_EQ(read_cursor(resynchronise, /*split=*/true), expected) << round;
    }
  }
  EXPECT_GT(records_split_off_, 200);
}

TEST_P(StretchTest, AFeedGivesTheSameAndResumesOnAnyThreads) {
  for (int round = 0; round < 6; ++round) {
    make_file(100);
    if (round > 0) damage_file();
    serve_file();
    const Lines expected = read_feed(*start(1));
    ASSERT_TRUE(round > 0 || expected.size() == 100);
    const std::unique_ptr<Feed> feed = start(8);
    const Lines first = read_feed(*feed, expected.size() / 2);
    const State state = feed->state();
    for (const Lines& rest : {read_feed(*feed), read_feed(*start(4, state))}) {
      Lines all = first;
      all.insert(all.end(), rest.begin(), rest.end());
      EXPECT_EQ(all, expected) << round;
    }
  }
}

TEST_P(StretchTest, ClosingWhileTheyAreReadGivesAPrefix) {
  make_file(100);
  serve_file();
  const Lines expected = read_feed(*start(1));
  for (int round = 0; round < 20; ++round) {
    const std::unique_ptr<Feed> feed = start(8);
    Lines lines = read_feed(*feed, random_.below(30));
    const std::jthread closer([&] { feed->close(); });
    for (std::string& line : read_feed(*feed)) {
      if (line.find("closed") == std::string::npos) lines.push_back(std::move(line));
    }
    ASSERT_LE(lines.size(), expected.size());
    EXPECT_EQ(lines, Lines(expected.begin(), expected.begin() + std::ssize(lines)));
  }
}

}  // namespace
}  // namespace feedline::fixtures
