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
inline constexpr int kLookupBits = 11;

// Input bits are passed at the top of a word.
constexpr uint64_t lookup_index(uint64_t bits) { return bits >> (64 - kLookupBits); }

// What one codeword stands for: a run of zero coefficients, then one whose bits follow.
struct Codeword {
  int size() const { return symbol & 15; }
  int run() const { return symbol >> 4; }
  bool ends_block() const { return size() == 0 && run() != 15; }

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

  // The coefficients end `first.bits` and `Step::bits` into the input. Where an entry has only
  // one, `first` is the whole step and `second_mask` is 0.
  struct Detail {
    Step first;
    uint16_t first_mask;
    uint16_t second_mask;
  };

  explicit AcCode(const HuffmanSpec& spec);

  std::array<Step, 1 << kLookupBits> steps;
  std::array<Detail, 1 << kLookupBits> details;
};

}  // namespace feedline
