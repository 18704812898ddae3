#include "feedline/codecs/image/jpeg_scan.h"

#include <algorithm>
#include <limits>

#include "feedline/base/cpu.h"
#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

constexpr unsigned kLast = 63;

// Where in the block each position of the zigzag order lies. Positions past the end lead to the DC
// coefficient, which is written last; so a store needs no test.
constexpr auto kZigzag = [] {
  std::array<uint8_t, kLast + AcCode::kNotInTable + 1> places = {};
  int position = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(diagonal - 7, 0); i <= std::min(diagonal, 7); ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      places[position++] = row * 8 + diagonal - row;
    }
  }
  return places;
}();

// What `to_signed` gives, at the index mask + (raw & mask).
constexpr auto kSigned = [] {
  std::array<int16_t, 2 << AcCode::kMaxSize> values = {};
  for (int size = 0; size <= AcCode::kMaxSize; ++size) {
    const int mask = (1 << size) - 1;
    for (int raw = 0; raw <= mask; ++raw) values[mask + raw] = to_signed(raw, mask);
  }
  return values;
}();

// Most files use the standard's example codes, so each thread keeps the last few that it laid out.
template <class Code>
std::shared_ptr<const Code> code_for(const HuffmanSpec& spec) {
  thread_local std::array<std::shared_ptr<const Code>, 4> recent;
  const auto fits = [&](const auto& code) { return code && code->spec() == spec; };
  const auto found = std::find_if(recent.begin(), recent.end() - 1, fits);  // or else the oldest
  if (!fits(*found)) *found = std::make_shared<const Code>(spec);
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

}  // namespace

JpegScan::JpegScan(std::string_view data, int64_t restart_interval)
    : unread_(data),
      unstuffed_(scratch_array(DType::kUint8, {static_cast<int64_t>(data.size()) + kPadding})),
      restart_interval_(restart_interval > 0 ? restart_interval
                                             : std::numeric_limits<int64_t>::max()),
      has_bmi_(cpu_level() >= CpuLevel::kVector) {}

void JpegScan::add_block(int component, const HuffmanSpec& dc, const HuffmanSpec& ac,
                         bool needs_ac) {
  blocks_.push_back({component, needs_ac, code_for<HuffmanCode>(dc), code_for<AcCode>(ac)});
}

// In coded data 0xff 0x00 stands for 0xff, and 0xff before anything else starts a marker. Taking
// the escapes out first leaves the bit reader without a branch.
JpegScan::Status JpegScan::start_interval() {
  constexpr int kFirstRestartMarker = 0xd0;
  char* out = unstuffed_.data();
  const bool has_data = intervals_ == 0 || !at_end_of_image();
  if (intervals_ > 0 && has_data) {
    const int marker = static_cast<uint8_t>(unread_.front());
    if (marker != kFirstRestartMarker + (intervals_ - 1) % 8) return Status::kEndsEarly;
    unread_.remove_prefix(1);
  }
  while (has_data) {
    const size_t plain = unread_.find('\xff');
    const size_t escaped = unread_.find_first_not_of('\xff', plain);
    if (escaped == std::string_view::npos) return Status::kCutShort;
    out += unread_.copy(out, plain);
    unread_.remove_prefix(escaped);
    if (unread_.front() != 0) break;
    *out++ = '\xff';
    unread_.remove_prefix(1);
  }
  std::memset(out, 0, kPadding);
  end_ = out;
  reader_ = BitReader(unstuffed_.data());
  last_dc_ = {};
  units_left_ = restart_interval_;
  ++intervals_;
  return Status::kOk;
}

// False if the bits are no codeword, or put a coefficient past the end of the block.
template <bool kKeep>
[[gnu::always_inline]] inline bool JpegScan::read_ac(BitReader& reader, const AcCode& code,
                                                     int16_t* block) {
  uint64_t position = 0;  // of the last coefficient read
  uint64_t index = 0;
  // Takes the next entry, unless it would reach the end of the block.
  const auto take_entry = [&](bool refill) __attribute__((always_inline)) {
    // The index is taken ahead of the refill, which so stays out of the chain of look-ups.
    index = lookup_index(reader.bits());
    if (refill) reader.refill();
    const uint64_t reached = position + code.steps[index].advance;
    if constexpr (kKeep) {
      const AcCode::Detail& detail = code.details[index];
      const uint64_t mask = detail.last_mask;
      const int16_t last_value = kSigned[mask + ((reader.bits() >> detail.last_shift) & mask)];
      block[kZigzag[position + detail.first.advance]] = detail.first_value;
      block[kZigzag[reached]] = last_value;
    }
    if (reached >= kLast) return false;
    position = reached;
    reader.drop(code.steps[index].bits);
    return true;
  };

  while (position < kLast) {
    // One refill is enough for two entries and the next index.
    static_assert(2 * (kLookupBits + AcCode::kMaxSize) + kLookupBits <= 56);
    while (take_entry(true) && take_entry(false)) {
    }
    const AcCode::Step& both = code.steps[index];
    const AcCode::Detail& detail = code.details[index];
    if (both.advance != AcCode::kNotInTable) [[likely]] {
      // If the first codeword fills the block, the second belongs to the next one.
      const bool first_only = position + detail.first.advance >= kLast;
      const AcCode::Step step = *(first_only ? &detail.first : &both);
      reader.drop(step.bits);
      position += step.advance;
      const bool overruns = position - (kLast + 1) < AcCode::kEndOfBlock - (kLast + 1);
      return !overruns || (first_only ? detail.first_value : detail.last_mask) == 0;
    }
    reader.refill();
    const Codeword word = code.decode(reader.bits());
    position += word.ends_block() ? AcCode::kEndOfBlock : word.run() + 1;
    if (word.length == 0 || (word.size() != 0 && position > kLast)) return false;
    if constexpr (kKeep) block[kZigzag[position]] = word.value(reader.bits());
    reader.drop(word.total_bits());
  }
  return true;
}

// Zeros in place of the rest of a block may run past its end, and libjpeg then sets the last
// coefficient. `read_ac` takes that for damage.
[[gnu::cold]] void JpegScan::reread_ac(BitReader reader, const AcCode& code, int16_t* block) {
  std::fill_n(block, kLast + 1, 0);
  for (unsigned position = 0; position < kLast;) {
    reader.refill();
    const Codeword word = code.decode(reader.bits());
    if (word.length == 0 || word.ends_block()) return;
    position = std::min(position + word.run() + 1, kLast);
    block[kZigzag[position]] = static_cast<int16_t>(word.value(reader.bits()));
    reader.drop(word.total_bits());
  }
}

[[gnu::always_inline]] inline JpegScan::Status JpegScan::read_unit(Block* const* blocks) {
  BitReader reader = reader_;
  for (const BlockCoding& coding : blocks_) {
    reader.refill();
    const Codeword word = coding.dc->decode(reader.bits());
    if (word.length == 0) return Status::kBadCode;
    uint16_t& dc = last_dc_[coding.component];
    dc += word.value(reader.bits());
    reader.drop(word.total_bits());

    int16_t* const block = blocks != nullptr ? **blocks++ : nullptr;
    const BitReader ac_start = reader;
    const bool sound = block != nullptr && coding.needs_ac
                           ? read_ac<true>(reader, *coding.ac, block)
                           : read_ac<false>(reader, *coding.ac, nullptr);
    if (reader.is_past(end_)) [[unlikely]] {
      if (!at_end_of_image()) return Status::kEndsEarly;
      if (block != nullptr && !sound) reread_ac(ac_start, *coding.ac, block);
      ran_out_ = true;
      reader = BitReader(end_);
    } else if (!sound) {
      return Status::kBadCode;
    }
    if (block != nullptr) block[0] = static_cast<int16_t>(dc);
  }
  reader_ = reader;
  return Status::kOk;
}

// The same code, compiled with shifts that take one step.
#ifdef FEEDLINE_X86
FEEDLINE_AVX2
#endif
JpegScan::Status JpegScan::read_unit_with_bmi(Block* const* blocks) { return read_unit(blocks); }

JpegScan::Status JpegScan::next_unit(Block* const* blocks) noexcept {
  if (ran_out_) return Status::kOk;
  if (units_left_ == 0) {
    if (const Status status = start_interval(); status != Status::kOk) return status;
  }
  --units_left_;
  return has_bmi_ ? read_unit_with_bmi(blocks) : read_unit(blocks);
}

}  // namespace feedline
