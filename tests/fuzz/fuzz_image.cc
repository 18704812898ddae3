// Any bytes decode or are refused, and what decodes whole gives the same pixels in a fused crop.
#include "feedline/ops/chain.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/geometry_ops.h"
#include "fuzzing.h"

namespace feedline {
namespace {

// A header may ask for 179 million pixels, which would only slow the search.
bool is_large(std::string_view file) {
  if (!is_jpeg(file)) {
    const auto png_side = [&](size_t at) { return __builtin_bswap32(load<uint32_t>(&file[at])); };
    return file.size() >= 24 && std::max(png_side(16), png_side(20)) > 512;
  }
  try {
    const Size size = Jpeg(file, {}).size();
    return size.height * size.width > 512 * 512;
  } catch (const Error&) {
    return false;
  }
}

// The pixels' bytes, or none if the file is refused.
std::string run(const std::vector<OpPtr>& ops, Value value, Random random) {
  OpCall call = {.random = random};
  try {
    for (const OpPtr& op : ops) value = op->apply(value, call);
  } catch (const Error&) {
    return {};
  }
  const Array image = value.as_array();
  return {image.data(), image.nbytes()};
}

}  // namespace

void check(std::string_view bytes) {
  if (is_large(bytes)) return;
  const Value file = Bytes::copy_of(bytes);
  Random random(bytes.size());
  const PixelFormat format = {static_cast<int64_t>(random.below(5))};
  const OpPtr decode = std::make_shared<DecodeImage>(DecodeImage::Options{format, false});
  const OpPtr draft = std::make_shared<DecodeImage>(DecodeImage::Options{format, true});
  const auto interpolation = static_cast<Interpolation>(random.below(3));
  const OpPtr crop = make_random_resized_crop({5, 12}, {0.08, 1}, {0.5, 2}, interpolation);
  const OpPtr flip = make_random_flip(0.5);

  const std::string whole = run({decode, crop, flip}, file, random);
  const std::string fused = run({chain({decode, crop, flip})}, file, random);
  require(whole.empty() || fused == whole);
  run({chain({draft, crop})}, file, random);
}

}  // namespace feedline
