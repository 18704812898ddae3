#include "feedline/codecs/example/varints.h"

#include <array>
#include <bit>
#include <utility>

#include "feedline/base/cpu.h"
#include "feedline/codecs/example/wire.h"
#include "feedline/memory/bytes.h"

#if defined(FEEDLINE_X86)
#include <immintrin.h>
#endif

namespace feedline {
namespace {

// Reads one value. Up to eight bytes take no branch on their number, which is unpredictable.
uint64_t read_value(const char*& at, const char* end) {
  if (end - at < 8) return read_varint(at, end);
  auto word = load<uint64_t>(at);
  const uint64_t ends = ~word & kHighBits;
  if (ends == 0) return read_varint(at, end);
  at += std::countr_zero(ends) / 8 + 1;
  trim_to_varints(word);
  return join_varint(word);
}

#if defined(FEEDLINE_X86)

// For each set of starts among 8 bytes, the shuffle that puts 4 bytes from each into a lane.
alignas(32) constexpr auto kGather = [] {
  std::array<std::array<uint8_t, 32>, 256> table = {};
  for (size_t starts = 0; starts < table.size(); ++starts) {
    size_t filled = 0;
    for (uint8_t at = 0; at < 8; ++at) {
      for (uint8_t i = 0; i < 4 && (starts >> at & 1) != 0; ++i) table[starts][filled++] = at + i;
    }
  }
  return table;
}();

// Values of up to 4 bytes are first gathered into a lane each, and then decoded in full vectors.
// This gathers those that start at the marked ones of 8 bytes. It writes 8 lanes.
FEEDLINE_AVX2 inline void gather_group(const char* bytes, uint8_t starts, uint32_t* lanes) {
  const __m256i loaded = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)bytes));
  const __m256i shuffle = _mm256_load_si256((const __m256i*)&kGather[starts]);
  _mm256_storeu_si256((__m256i*)lanes, _mm256_shuffle_epi8(loaded, shuffle));
}

// Returns the end of the values. It reads and writes up to 7 places beyond.
FEEDLINE_AVX2 inline int64_t* decode_lanes(const uint32_t* gathered, ptrdiff_t count,
                                           int64_t* out) {
  const __m256i high = _mm256_set1_epi8(static_cast<char>(0x80));
  const __m256i zero = _mm256_setzero_si256();
  for (ptrdiff_t at = 0; at < count; at += 8) {
    __m256i lanes = _mm256_load_si256((const __m256i*)(gathered + at));
    const __m256i ends = _mm256_andnot_si256(lanes, high);
    const __m256i own = _mm256_xor_si256(ends, _mm256_sub_epi32(ends, _mm256_set1_epi32(1)));
    lanes = _mm256_andnot_si256(high, _mm256_and_si256(lanes, own));
    lanes = _mm256_maddubs_epi16(_mm256_set1_epi16(static_cast<int16_t>(0x8001)), lanes);
    lanes = _mm256_madd_epi16(lanes, _mm256_set1_epi32(0x40000001));
    lanes = _mm256_permute4x64_epi64(lanes, _MM_SHUFFLE(3, 1, 2, 0));
    _mm256_storeu_si256((__m256i*)(out + at), _mm256_unpacklo_epi32(lanes, zero));
    _mm256_storeu_si256((__m256i*)(out + at) + 1, _mm256_unpackhi_epi32(lanes, zero));
  }
  return out + count;
}

// Decodes from a value's start while there is room to spare, and stops at a value's start. The run
// must end with the end of a value.
FEEDLINE_AVX2 void decode_blocks(const char*& at, const char* end, int64_t*& cursor,
                                 const int64_t* out_end) {
  constexpr ptrdiff_t kBlock = 64;  // bytes looked at,
  constexpr ptrdiff_t kStep = 56;   // for the values that start in this many
  constexpr ptrdiff_t kValuesAhead = 256;
  const char* in = at;
  int64_t* out = cursor;
  uint64_t inside = 0;  // 1 if the block begins inside a value that is already decoded
  std::array<char, kBlock> last = {};
  constexpr ptrdiff_t kMostGathered = 256;
  alignas(32) std::array<uint32_t, kMostGathered + 8> lanes;
  ptrdiff_t gathered = 0;
  while (in < end && out_end - out - gathered >= kBlock) {
    const ptrdiff_t size = std::min(end - in, kStep);
    const char* block = in;
    if (end - in < kBlock) {
      last.fill(0);
      block = static_cast<const char*>(std::memcpy(last.data(), in, end - in));
    }
    const uint32_t low = _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i*)block));
    const uint32_t high = _mm256_movemask_epi8(_mm256_loadu_si256((const __m256i*)block + 1));
    const uint64_t continues = uint64_t{high} << 32 | low;
    const uint64_t starts = _bzhi_u64(~(continues << 1 | inside), size);
    if (const uint64_t pairs = continues & continues >> 1; (pairs & pairs >> 2) == 0) {
      for (int group = 0; group < kStep; group += 8) {
        const auto marks = static_cast<uint8_t>(starts >> group);
        if (group % 16 == 0) __builtin_prefetch(out + gathered + kValuesAhead, /*write=*/1);
        gather_group(block + group, marks, &lanes[gathered]);
        gathered += _mm_popcnt_u32(marks);
      }
      if (gathered + kStep > kMostGathered)
        out = decode_lanes(lanes.data(), std::exchange(gathered, 0), out);
    } else {
      out = decode_lanes(lanes.data(), std::exchange(gathered, 0), out);
      for (uint64_t left = starts; left != 0; left &= left - 1) {
        const char* value = in + _tzcnt_u64(left);
        *out++ = static_cast<int64_t>(read_value(value, end));
      }
    }
    inside = continues >> (size - 1) & 1;
    in += size;
  }
  while (inside != 0) inside = static_cast<uint8_t>(*in++) >> 7;
  at = in;
  cursor = decode_lanes(lanes.data(), gathered, out);
}

// For four lanes that each use 1 + n bytes, n taking two bits, the shuffle that closes the gaps.
alignas(16) constexpr auto kCompact = [] {
  std::array<std::array<uint8_t, 16>, 256> table = {};
  for (size_t sizes = 0; sizes < table.size(); ++sizes) {
    size_t filled = 0;
    for (size_t lane = 0; lane < 4; ++lane) {
      const size_t extra = sizes >> std::array{0, 4, 2, 6}[lane] & 3;
      for (size_t i = 0; i <= extra; ++i) table[sizes][filled++] = 4 * lane + i;
    }
  }
  return table;
}();

// Encodes the low 28 bits of four values. Writes 16 bytes.
FEEDLINE_AVX2 inline char* encode_group(__m256i values, char* to) {
  __m128i lanes = _mm256_castsi256_si128(
      _mm256_permutevar8x32_epi32(values, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0)));
  // Adding the bits above each group of seven to themselves moves them up by one.
  for (const int done : {7, 15, 23})
    lanes = _mm_add_epi32(lanes, lanes & _mm_set1_epi32(-1 << done));
  const __m128i above =
      _mm_srli_epi32(lanes, 8) | _mm_srli_epi32(lanes, 16) | _mm_srli_epi32(lanes, 24);
  const __m128i continues = _mm_cmpgt_epi8(above, _mm_setzero_si128());
  lanes |= continues & _mm_set1_epi8(static_cast<char>(0x80));
  const uint32_t marks = _mm_movemask_epi8(continues);
  const uint32_t extra = (marks & 0x1111) + (marks >> 1 & 0x1111) + (marks >> 2 & 0x1111);
  const auto sizes = static_cast<uint8_t>(extra | extra >> 6);  // of lanes 0, 2, 1 and 3
  _mm_storeu_si128((__m128i*)to,
                   _mm_shuffle_epi8(lanes, _mm_load_si128((const __m128i*)&kCompact[sizes])));
  return to + 4 + _mm_popcnt_u32(marks);
}

// Leaves in `values` the last few, which make no whole group.
FEEDLINE_AVX2 char* encode_groups(std::span<const int64_t>& values, char* to) {
  const size_t whole = values.size() / 4 * 4;
  for (const int64_t *at = values.data(), *end = at + whole; at < end; at += 4) {
    const __m256i group = _mm256_loadu_si256((const __m256i*)at);
    if (_mm256_testz_si256(group, _mm256_set1_epi64x(int64_t{-1} << 28)) != 0) {
      to = encode_group(group, to);
    } else {
      for (int i = 0; i < 4; ++i) to = write_varint(to, at[i]);
    }
  }
  values = values.subspan(whole);
  return to;
}

#endif

void check_end(std::string_view run) {
  if (!run.empty() && (run.back() & 0x80) != 0) refuse_message("it ends inside a number");
}

}  // namespace

size_t count_varints(std::string_view run) {
  check_end(run);
  const char* at = run.data();
  const char* end = at + run.size();
  size_t count = 0;
  int unfinished = 0;  // bytes of the current value in earlier words
  for (; end - at >= 8 && unfinished < 10; at += 8) {
    const uint64_t ends = ~load<uint64_t>(at) & kHighBits;
    count += ((ends >> 7) * 0x0101010101010101) >> 56;
    unfinished += std::countr_zero(ends) / 8;
    if (ends != 0 && unfinished < 10) unfinished = std::countl_zero(ends) / 8;
  }
  if (unfinished >= 10) refuse_message("a number runs on for more than 10 bytes");
  for (at -= unfinished; at < end; ++count) read_varint(at, end);
  return count;
}

size_t decode_varints(std::string_view run, std::span<int64_t> out) {
  check_end(run);
  const char* at = run.data();
  const char* end = at + run.size();
  int64_t* cursor = out.data();
  const int64_t* out_end = cursor + out.size();
#if defined(FEEDLINE_X86)
  if (run.size() > 16 && cpu_level() != CpuLevel::kPortable)
    decode_blocks(at, end, cursor, out_end);
#endif
  while (at < end && cursor < out_end) *cursor++ = static_cast<int64_t>(read_value(at, end));
  return cursor - out.data() + (at < end ? count_varints({at, end}) : 0);
}

char* encode_varints(std::span<const int64_t> values, char* to) {
#if defined(FEEDLINE_X86)
  if (cpu_level() != CpuLevel::kPortable) to = encode_groups(values, to);
#endif
  for (const int64_t value : values) to = write_varint(to, value);
  return to;
}

}  // namespace feedline
