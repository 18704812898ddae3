// JPEG's Huffman codes, laid out for decoding two coefficients with one look-up.
#pragma once

#include <array>
#include <cstdint>

namespace feedline {

// A code as a file defines it. libjpeg has checked that it is a prefix code.
struct HuffmanSpec {
  bool operator==(const HuffmanSpec&) const = default;

  std::array<uint8_t, 16> counts;    // of the codewords of 1 to 16 bits
  std::array<uint8_t, 256> symbols;  // in the order of their codewords
};

// Tables are indexed by this many of the next bits.
inline constexpr int kLookupBits = 10;

// Input bits are passed at the top of a word.
constexpr uint64_t lookup_index(uint64_t bits) { return bits >> (64 - kLookupBits); }

// The number coded in the bits of `raw` under `mask`. Those with a leading 0 are the negative ones.
constexpr int to_signed(uint64_t raw, int mask) {
  const int value = static_cast<int>(raw & mask);
  return value - (mask & -static_cast<int>(2 * value <= mask));
}

// What one codeword stands for: a run of zero coefficients, then one whose bits follow.
struct Codeword {
  int size() const { return symbol & 15; }
  int run() const { return symbol >> 4; }
  bool ends_block() const { return size() == 0 && run() != 15; }
  int mask() const { return (1 << size()) - 1; }
  // Of the codeword and the bits that follow it.
  int total_bits() const { return length + size(); }
  // `bits` start with this codeword.
  int value(uint64_t bits) const { return to_signed(bits >> (64 - total_bits()), mask()); }

  uint8_t length;  // 0 if there is no such codeword
  uint8_t symbol;
};

class HuffmanCode {
 public:
  explicit HuffmanCode(const HuffmanSpec& spec);

  const HuffmanSpec& spec() const { return spec_; }

  Codeword decode(uint64_t bits) const {
    const Codeword word = short_words_[lookup_index(bits)];
    return word.length != 0 ? word : decode_long(bits);
  }

 protected:
  std::array<Codeword, 1 << kLookupBits> short_words_ = {};

 private:
  Codeword decode_long(uint64_t bits) const;

  HuffmanSpec spec_;
  // For each length less one: the first 16 bits that start a longer codeword, and what to add to a
  // codeword of this length to index the symbols.
  std::array<uint32_t, 16> limits_ = {};
  std::array<int32_t, 16> offsets_ = {};
};

// The code of a block's AC coefficients. Decoding is a chain of look-ups, each waiting for the one
// before, so every entry covers two codewords wherever both lie within its bits.
class AcCode : public HuffmanCode {
 public:
  // Moves along the block that stand out from any real run.
  static constexpr int kEndOfBlock = 128;
  static constexpr int kNotInTable = 255;
  // Coefficients of more bits are not in the tables; no 8-bit image has them.
  static constexpr int kMaxSize = 10;

  // All that the next look-up waits for, apart from the rest so that it stays in the nearest cache.
  struct Step {
    uint8_t bits;
    uint8_t advance;
  };

  // The first coefficient of a pair lies within the index, so its value is known. The bits of the
  // last may lie beyond it. A lone coefficient is both, and only `last` has its true value.
  struct alignas(8) Detail {
    Step first;
    int16_t first_value;
    uint16_t last_mask;
    uint8_t last_shift;
  };

  explicit AcCode(const HuffmanSpec& spec);

  std::array<Step, 1 << kLookupBits> steps;
  std::array<Detail, 1 << kLookupBits> details;
};

}  // namespace feedline
