#include "feedline/codecs/image/huffman.h"

#include <algorithm>

namespace feedline {
namespace {

bool fits_table(Codeword word) { return word.length != 0 && word.size() <= AcCode::kMaxSize; }

AcCode::Step step_over(Codeword word) {
  return {static_cast<uint8_t>(word.total_bits()),
          static_cast<uint8_t>(word.ends_block() ? AcCode::kEndOfBlock : word.run() + 1)};
}

}  // namespace

HuffmanCode::HuffmanCode(const HuffmanSpec& spec) : spec_(spec) {
  int code = 0;
  int index = 0;
  for (uint8_t length = 1; length <= 16; ++length, code *= 2) {
    offsets_[length - 1] = index - code;
    for (int i = 0; i < spec.counts[length - 1]; ++i, ++code, ++index) {
      if (length > kLookupBits) continue;
      const int copies = 1 << (kLookupBits - length);
      std::fill_n(&short_words_[code * copies], copies, Codeword{length, spec.symbols[index]});
    }
    limits_[length - 1] = code << (16 - length);
  }
}

Codeword HuffmanCode::decode_long(uint64_t bits) const {
  const auto next = static_cast<uint32_t>(bits >> 48);
  if (next >= limits_.back()) return {};
  uint8_t length = kLookupBits + 1;
  for (int shorter = kLookupBits; shorter < 15; ++shorter) length += next >= limits_[shorter];
  return {length,
          spec_.symbols[static_cast<int32_t>(next >> (16 - length)) + offsets_[length - 1]]};
}

AcCode::AcCode(const HuffmanSpec& spec) : HuffmanCode(spec) {
  for (uint64_t index = 0; index < steps.size(); ++index) {
    Step& step = steps[index];
    Detail& detail = details[index];
    const Codeword first = short_words_[index];
    if (!fits_table(first)) {
      step = {0, kNotInTable};
      detail = {step, 0, 0, 0};
      continue;
    }
    const uint64_t bits = index << (64 - kLookupBits);
    step = detail.first = step_over(first);
    detail.first_value = static_cast<int16_t>(first.value(bits));
    detail.last_mask = first.mask();
    const Codeword second = short_words_[lookup_index(bits << step.bits)];
    if (!first.ends_block() && fits_table(second) && step.bits + second.length <= kLookupBits) {
      step.bits += step_over(second).bits;
      step.advance += step_over(second).advance;
      detail.last_mask = second.mask();
    }
    detail.last_shift = 64 - step.bits;
  }
}

}  // namespace feedline
