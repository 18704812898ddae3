// A transform takes 16 blocks: in each lane, one as the real part and the next as the imaginary.
#include <span>
#include <vector>

#include "feedline/codecs/image/vectorized.h"
#include "feedline/codecs/sound/fft.h"
#include "feedline/codecs/sound/low_pass.h"
#include "feedline/codecs/sound/resamplers.h"
#include "feedline/memory/buffer.h"

namespace feedline::sound {
namespace {

struct BlockTables {
  explicit BlockTables(const BlockResampler& blocks)
      : forth(static_cast<int>(blocks.size * blocks.down)),
        back(static_cast<int>(blocks.size * blocks.up)),
        gains(blocks.size * std::min(blocks.up, blocks.down) / 2) {
    // The filter's spectrum, from two of its weights for each sample of the lower rate.
    std::vector<double> weights(kFilterWidth);
    for (int64_t i = 0; i < kFilterWidth; ++i) weights[i] = low_pass(i / 2.0);
    for (size_t bin = 0; bin < gains.size(); ++bin) {
      const double angle = std::numbers::pi * bin / (2.0 * gains.size());
      double gain = weights[0] / 2;
      for (int64_t i = 1; i < kFilterWidth; ++i) gain += weights[i] * std::cos(angle * i);
      gains[bin] = static_cast<float>(gain / (blocks.size * blocks.down));
    }
  }

  Fft forth;
  Fft back;
  std::vector<float> gains;
};

// It mirrors the frequencies, which makes the next forward transform an inverse one.
void keep_low_bins(const ComplexLanes* from, int64_t from_size, std::span<const float> gains,
                   ComplexLanes* to, int64_t to_size) {
  vectorized([=] {
    const auto move = [&](int64_t source, int64_t target, float gain) {
      to[target].re = from[source].re * gain;
      to[target].im = from[source].im * gain;
    };
    const int64_t kept = std::ssize(gains);
    move(0, 0, gains[0]);
    for (int64_t bin = 1; bin < kept; ++bin) {
      move(bin, to_size - bin, gains[bin]);
      move(from_size - bin, bin, gains[bin]);
    }
    std::fill(to + kept, to + to_size - kept + 1, ComplexLanes());
  });
}

}  // namespace

std::optional<BlockResampler> BlockResampler::of(int64_t up, int64_t down) {
  constexpr int64_t kLeastBlock = 1024;  // at the lower rate
  constexpr int64_t kLargestBlock = 16'384;
  const int64_t lower = std::min(up, down);
  int64_t size = 4;
  while (size * lower < kLeastBlock) size *= 2;
  if (size * std::max(up, down) > kLargestBlock || !Fft::takes(up * down)) return std::nullopt;
  const int64_t spoilt = kFilterWidth / 2 * up / lower + 1;
  const int64_t lead = (spoilt + up - 1) / up;
  return BlockResampler{size, size - (2 * spoilt + up - 1) / up, lead, spoilt, up, down};
}

// Block b gives `step` units of outputs, from output (b * step - lead) * up + spoilt on.
Range BlockResampler::window_of(Range outputs) const {
  const auto pair_of = [&](int64_t output) {
    return (output + lead * up - spoilt) / (2 * step * up);
  };
  return {(2 * pair_of(outputs.begin) * step - lead) * down,
          ((2 * pair_of(outputs.end - 1) + 1) * step - lead + size) * down};
}

int64_t BlockResampler::overreach() const { return 2 * (kLanes - 1) * step * down; }

void BlockResampler::run(const float* window, Range outputs, float* result, int64_t stride) const {
  const auto& tables = table_for<BlockTables>(up, down, *this);
  const int64_t room = size * std::max(up, down);
  const Buffer scratch((2 * room + 1) * sizeof(ComplexLanes));
  char* aligned =
      scratch.data() + -reinterpret_cast<uintptr_t>(scratch.data()) % sizeof(ComplexLanes);
  auto* const one = reinterpret_cast<ComplexLanes*>(aligned);
  const auto other_than = [&](const ComplexLanes* used) { return used == one ? one + room : one; };

  const int64_t given = step * up;
  for (int64_t first = window_of(outputs).begin / down * up + spoilt; first < outputs.end;) {
    vectorized([=, count = size * down, apart = step * down] {
      for (int64_t i = 0; i < count; ++i) {
        gather(one[i].re, window + i, 2 * apart);
        gather(one[i].im, window + i + apart, 2 * apart);
      }
    });
    window += 2 * kLanes * step * down;
    ComplexLanes* spectra = tables.forth.transform(one, other_than(one));
    keep_low_bins(spectra, size * down, tables.gains, other_than(spectra), size * up);
    const ComplexLanes* blocks = tables.back.transform(other_than(spectra), spectra) + spoilt;
    for (int block = 0; block < 2 * kLanes; ++block, first += given) {
      const auto part = block % 2 == 0 ? &ComplexLanes::re : &ComplexLanes::im;
      const int64_t end = std::min(first + given, outputs.end);
      for (int64_t i = std::max(first, outputs.begin); i < end; ++i)
        result[(i - outputs.begin) * stride] = (blocks[i - first].*part)[block / 2];
    }
  }
}

}  // namespace feedline::sound
