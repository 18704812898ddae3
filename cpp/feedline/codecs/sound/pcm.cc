#include "feedline/codecs/sound/pcm.h"

#include <bit>

#include "feedline/codecs/image/vectorized.h"
#include "feedline/codecs/sound/file_bytes.h"

namespace feedline::sound {
namespace {

// The two laws of ITU-T G.711 store a sign, a 3-bit exponent and a 4-bit mantissa.
float from_a_law(uint64_t stored) {
  const auto code = static_cast<int>(stored ^ 0x55);
  const int exponent = code >> 4 & 7;
  const int step = (code & 15) * 16 + 8;
  const int size = exponent == 0 ? step : (step + 256) << (exponent - 1);
  return static_cast<float>((code & 0x80) != 0 ? size : -size) * 0x1p-15F;
}

float from_mu_law(uint64_t stored) {
  constexpr int kBias = 132;
  const auto code = static_cast<int>(stored ^ 0xff);
  const int size = (((code & 15) * 8 + kBias) << (code >> 4 & 7)) - kBias;
  return static_cast<float>((code & 0x80) != 0 ? -size : size) * 0x1p-15F;
}

template <size_t kWidth, class Convert>
void convert_each(std::string_view from, bool is_big_endian, std::span<float> to, Convert convert) {
  if (is_big_endian) {
    for (size_t i = 0; i < to.size(); ++i) to[i] = convert(big_endian_at(from, i * kWidth, kWidth));
    return;
  }
  vectorized([=] {
    for (size_t i = 0; i < to.size(); ++i)
      to[i] = convert(number_at(from, i * kWidth, kWidth, false));
  });
}

template <size_t kWidth>
void convert_signed(std::string_view from, bool is_big_endian, std::span<float> to) {
  convert_each<kWidth>(from, is_big_endian, to, [](uint64_t stored) {
    const auto at_top = static_cast<int32_t>(static_cast<uint32_t>(stored) << (32 - 8 * kWidth));
    return static_cast<float>(at_top) * 0x1p-31F;
  });
}

void convert_samples(const Pcm& pcm, std::string_view from, std::span<float> to) {
  const bool big = pcm.is_big_endian;
  switch (pcm.coding) {
    case Pcm::Coding::kALaw:
      return convert_each<1>(from, big, to, from_a_law);
    case Pcm::Coding::kMuLaw:
      return convert_each<1>(from, big, to, from_mu_law);
    case Pcm::Coding::kUnsigned:
      return convert_each<1>(from, big, to, [](uint64_t stored) {
        return static_cast<float>(static_cast<int>(stored) - 128) * 0x1p-7F;
      });
    case Pcm::Coding::kFloat:
      if (pcm.width == 4) {
        return convert_each<4>(from, big, to, [](uint64_t stored) {
          return std::bit_cast<float>(static_cast<uint32_t>(stored));
        });
      }
      return convert_each<8>(from, big, to, [](uint64_t stored) {
        return static_cast<float>(std::bit_cast<double>(stored));
      });
    case Pcm::Coding::kSigned:
      if (pcm.width == 1) return convert_signed<1>(from, big, to);
      if (pcm.width == 2) return convert_signed<2>(from, big, to);
      if (pcm.width == 3) return convert_signed<3>(from, big, to);
      return convert_signed<4>(from, big, to);
  }
}

bool is_width_of(Pcm::Coding coding, int64_t width) {
  if (coding == Pcm::Coding::kSigned) return width >= 1 && width <= 4;
  return coding == Pcm::Coding::kFloat ? width == 4 || width == 8 : width == 1;
}

}  // namespace

void Pcm::set_data(std::string_view bytes) {
  check_rate_and_channels(info.rate, info.channels);
  if (!is_width_of(coding, width))
    reject("the ", info.format, " file has samples of ", width, " bytes, which its coding lacks");
  data = bytes;
  info.length = static_cast<int64_t>(bytes.size()) / (width * info.channels);
}

Array Pcm::read(Range range) const {
  Array samples(DType::kFloat32, {range.size(), info.channels});
  convert_samples(*this, data.substr(range.begin * info.channels * width), samples.items<float>());
  return samples;
}

}  // namespace feedline::sound
