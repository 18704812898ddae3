// Entropy decoding of a baseline JPEG scan, which is most of what decoding the file costs.
//
// Every block ahead of a crop has to be parsed, because nothing else says where the next one
// starts. libjpeg decodes all of them in full, a codeword at a time; this passes over the unwanted
// ones without working out their coefficients, and takes codewords in pairs.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "feedline/codecs/image/huffman.h"
#include "feedline/value/array.h"

namespace feedline {

class JpegScan {
 public:
  enum class Status : uint8_t { kOk, kCutShort, kEndsEarly, kBadCode };

  // 64 coefficients in rows, all zero beforehand.
  using Block = int16_t[64];

  // `data` runs from the start of the coded data to the end of the file, and outlives this object.
  // A restart marker follows every `restart_interval` units, unless that is 0.
  JpegScan(std::string_view data, int64_t restart_interval);

  // Describes the next block of a minimum coded unit. `component` is less than 4.
  void add_block(int component, const HuffmanSpec& dc, const HuffmanSpec& ac, bool needs_ac);

  // Decodes the next unit into `blocks`, or passes over it if that is null. If the image's end
  // marker comes early, the unit that it cuts is read on from zeros and later ones are left blank,
  // as libjpeg does.
  Status next_unit(Block* const* blocks) noexcept;

 private:
  struct BlockCoding {
    int component;
    bool needs_ac;
    std::shared_ptr<const HuffmanCode> dc;
    std::shared_ptr<const AcCode> ac;
  };

  class BitReader {
   public:
    BitReader() = default;
    // May read `kPadding` bytes past the end.
    explicit BitReader(const char* data) : next_(data) {}

    // After `refill`, at least 56 of them are input.
    uint64_t bits() const { return bits_; }
    void drop(uint64_t count) {
      bits_ <<= count;
      count_ -= count;
    }
    void refill() {
      bits_ |= __builtin_bswap64(load<uint64_t>(next_)) >> count_;
      next_ += (count_ ^ 63) / 8;
      count_ |= 56;
    }
    bool is_past(const char* end) const { return (next_ - end) * 8 > static_cast<int64_t>(count_); }

   private:
    uint64_t bits_ = 0;
    uint64_t count_ = 0;
    const char* next_ = nullptr;
  };

  // More than the longest block, so the end need only be looked for between blocks.
  static constexpr int64_t kPadding = 320;

  template <bool kKeep>
  static bool read_ac(BitReader& reader, const AcCode& code, int16_t* block);
  static void reread_ac(BitReader reader, const AcCode& code, int16_t* block);
  Status read_unit(Block* const* blocks);
  Status read_unit_with_bmi(Block* const* blocks);
  Status start_interval();
  bool at_end_of_image() const { return unread_.front() == '\xd9'; }

  std::string_view unread_;  // from the marker that ends this interval
  Array unstuffed_;          // this interval's bytes without their escapes, then padding
  const char* end_ = nullptr;
  BitReader reader_;
  std::vector<BlockCoding> blocks_;
  std::array<uint16_t, 4> last_dc_ = {};
  int64_t restart_interval_;
  int64_t units_left_ = 0;  // in this interval
  int64_t intervals_ = 0;   // started so far
  bool ran_out_ = false;
  bool has_bmi_;
};

}  // namespace feedline
