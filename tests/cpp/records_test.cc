#include <gtest/gtest.h>

#include "feedline/base/cpu.h"
#include "feedline/base/random.h"
#include "feedline/codecs/example/key_table.h"
#include "feedline/codecs/example/varints.h"
#include "feedline/codecs/example/wire.h"
#include "memory_files.h"

namespace feedline::fixtures {
namespace {

using Seen = std::vector<std::string>;

class AtEachLevel : public ::testing::TestWithParam<CpuLevel> {
  void SetUp() override { limit_cpu_level(GetParam()); }
  void TearDown() override { limit_cpu_level(CpuLevel::kWide); }
};
INSTANTIATE_TEST_SUITE_P(Records, AtEachLevel,
                         ::testing::Values(CpuLevel::kPortable, CpuLevel::kWide));

#if defined(__aarch64__)
TEST(CpuTest, ArmHasItsCrcInstruction) { EXPECT_EQ(cpu_level(), CpuLevel::kVector); }
#endif

TEST_P(AtEachLevel, CrcHasTheStandardValues) {
  EXPECT_EQ(crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(crc32c("6789", crc32c("12345")), 0xe3069283);
  EXPECT_EQ(crc32c(std::string(32, '\xff')), 0x62a8ab43);
  EXPECT_EQ(masked_crc32c(""), 0xa282ead8);
}

TEST_P(AtEachLevel, CrcOfEveryLengthMatchesTheDefinition) {
  Random random(0);
  std::string bytes = "x";  // so that the data is not aligned
  uint32_t crc = ~0U;
  while (bytes.size() < 7000) {
    ASSERT_EQ(crc32c(std::string_view(bytes).substr(1)), ~crc) << bytes.size();
    bytes += static_cast<char>(random.bits());
    crc ^= static_cast<uint8_t>(bytes.back());
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
  }
  EXPECT_EQ(crc32c(bytes.substr(100), crc32c(bytes.substr(0, 100))), crc32c(bytes));
}

TEST_P(AtEachLevel, VarintsOfEveryWidthEncodeAndDecode) {
  Random random(0);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t widest = 1 + random.below(round % 2 == 0 ? 28 : 64);
    std::vector<int64_t> values(random.below(300));
    std::string run;
    for (int64_t& value : values) {
      uint64_t rest = random.bits() >> (63 - random.below(widest));
      value = static_cast<int64_t>(rest);
      for (; rest >= 0x80; rest >>= 7) run += static_cast<char>(rest | 0x80);
      run += static_cast<char>(rest);
    }
    std::vector<char> encoded(10 * values.size());
    ASSERT_EQ(std::string(encoded.data(), encode_varints(values, encoded.data())), run);
    std::vector<int64_t> decoded(random.below(400));
    ASSERT_EQ(count_varints(run), values.size());
    ASSERT_EQ(decode_varints(run, decoded), values.size());
    values.resize(std::min(values.size(), decoded.size()));
    decoded.resize(values.size());
    ASSERT_EQ(decoded, values);
  }
}

TEST_P(AtEachLevel, AVarintOfElevenBytesIsRefusedWhereverItLies) {
  std::vector<int64_t> out(300);
  for (size_t ahead = 0; ahead < 130; ++ahead) {
    const std::string start(ahead, '\1');
    EXPECT_EQ(count_varints(start + std::string(9, '\x80') + '\1'), ahead + 1);
    const std::string too_long = concat(start, std::string(10, '\x80'), "\1", start);
    for (const std::string& run : {too_long, start + '\x80'}) {
      EXPECT_THROW(count_varints(run), Error);
      EXPECT_THROW(decode_varints(run, out), Error);
    }
  }
}

TEST(KeyTableTest, TellsApartKeysThatDifferAnywhere) {
  std::vector<std::string> keys = {""};
  for (size_t size = 1; size < 40; ++size) {
    keys.emplace_back(size, '\0');
    for (size_t at = 0; at < size; ++at) keys.push_back(flipped(std::string(size, '\0'), at));
  }
  const KeyTable table(keys);
  for (uint32_t index = 0; index < keys.size(); ++index) {
    const std::string padded = keys[index] + "padding!";
    EXPECT_EQ(table.find(keys[index]), index);
    EXPECT_EQ(table.find_padded({padded.data(), keys[index].size()}), index);
    EXPECT_EQ(table.find(padded), KeyTable::kAbsent);
  }
}

TEST(FramingTest, RecordsAroundTheWindowSizeArriveFromAnyKindOfFile) {
  Seen payloads;
  std::string file;
  for (size_t size = Input::kWindow - 20; size < Input::kWindow + 5; size += 3) {
    file += framed(payloads.emplace_back(size, static_cast<char>(size)));
    file += framed(payloads.emplace_back(""));
  }
  EXPECT_EQ(read_all(std::make_unique<MemoryFile>(file), false), payloads);
  EXPECT_EQ(read_all(std::make_unique<MemoryFile>(file, false, 777), false), payloads);
  EXPECT_EQ(read_all(std::make_unique<MemoryFile>(compressed(file, Compression::kGzip)), false),
            payloads);
}

TEST(FramingTest, DamageEndsAFileUnlessItResynchronises) {
  const auto read = [](const std::string& bytes, bool resynchronise) {
    return read_all(std::make_unique<MemoryFile>(framed("a") + bytes + framed("z")), resynchronise);
  };
  EXPECT_EQ(read(flipped(framed("bad length"), 0), false), (Seen{"a", "throws"}));
  EXPECT_EQ(read(flipped(framed("bad length"), 0), true), (Seen{"a", "!", "z"}));
  EXPECT_EQ(read(flipped(framed("bad payload"), 12), false), (Seen{"a", "!", "z"}));
  EXPECT_EQ(read(framed(std::string(999, 'x')).substr(0, 20), true), (Seen{"a", "!", "z"}));
}

}  // namespace
}  // namespace feedline::fixtures
