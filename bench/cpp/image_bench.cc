// Decoding, resizing and the other image ops, on one thread. Plain libjpeg-turbo is the peer.
#include <benchmark/benchmark.h>

#include "../../tests/cpp/sample_images.h"
#include "feedline/base/cpu.h"
#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/chain.h"
#include "feedline/ops/images/color_ops.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/normalize.h"
#include "feedline/ops/images/policies.h"
#include "feedline/value/cast.h"

namespace feedline {
namespace {

constexpr Size kImageNet = {375, 500};
constexpr Size kTwelveMegapixels = {3000, 4000};
constexpr Size kCrop = {224, 224};

// Several files, so that the branch predictor cannot learn one by heart.
std::vector<Value> imagenet_like_files() {
  std::vector<Value> files;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const JpegRecipe recipe = {.quality = 96, .sampling = seed % 4 == 0 ? Size{2, 2} : Size{1, 1}};
    files.emplace_back(
        Bytes::copy_of(encode_jpeg(sample_image(kImageNet, 3, 12, Random(seed)), recipe)));
  }
  return files;
}

OpPtr decode(bool draft = false) {
  return std::make_shared<DecodeImage>(DecodeImage::Options{.draft = draft});
}

void measure(benchmark::State& state, const OpPtr& op, const std::vector<Value>& inputs) {
  OpCall call;
  size_t next = 0;
  for (auto _ : state) benchmark::DoNotOptimize(op->apply(inputs[next++ % inputs.size()], call));
  state.SetItemsProcessed(state.iterations());
}

void jpeg_whole_libjpeg(benchmark::State& state) {
  const std::vector<Value> files = imagenet_like_files();
  size_t next = 0;
  for (auto _ : state) {
    benchmark::DoNotOptimize(decode_with_libjpeg(files[next++ % files.size()].as_bytes().view()));
  }
  state.SetItemsProcessed(state.iterations());
}

void jpeg_whole(benchmark::State& state) { measure(state, decode(), imagenet_like_files()); }

void jpeg_random_resized_crop(benchmark::State& state) {
  const OpPtr crop =
      make_random_resized_crop(kCrop, {0.08, 1}, {3.0 / 4, 4.0 / 3}, Interpolation::kBilinear);
  measure(state, chain({decode(), crop, make_random_flip(0.5)}), imagenet_like_files());
}

void jpeg_12_megapixels_to_224(benchmark::State& state, bool draft) {
  static const Value file = Bytes::copy_of(encode_jpeg(
      sample_image(kTwelveMegapixels, 3, 12, Random()), {.quality = 92, .sampling = {2, 2}}));
  measure(state, chain({decode(draft), make_resize_shorter_side(224, Interpolation::kBilinear)}),
          {file});
}

void resize_to_224(benchmark::State& state, Interpolation interpolation, CpuLevel level) {
  limit_cpu_level(level);
  measure(state, make_resize(kCrop, interpolation), {sample_image(kImageNet, 3, 12, Random())});
  limit_cpu_level(CpuLevel::kWide);
}

void normalize_channels_first(benchmark::State& state) {
  const std::vector<Normalize::Channel> channels = {{0.485, 0.229}, {0.456, 0.224}, {0.406, 0.225}};
  const OpPtr op = chain({std::make_shared<Normalize>(channels, DType::kFloat32),
                          std::make_shared<Transpose>(Shape{2, 0, 1})});
  measure(state, op, {sample_image(kCrop, 3, 12, Random())});
}

void color_jitter(benchmark::State& state) {
  const OpPtr op = make_color_jitter({{ColorChange::kBrightness, {0.6, 1.4}},
                                      {ColorChange::kContrast, {0.6, 1.4}},
                                      {ColorChange::kSaturation, {0.6, 1.4}},
                                      {ColorChange::kHue, {-0.1, 0.1}}});
  measure(state, op, {sample_image(kCrop, 3, 12, Random())});
}

void on_a_crop(benchmark::State& state, const OpPtr& op, CpuLevel level) {
  limit_cpu_level(level);
  measure(state, op, {sample_image(kCrop, 3, 12, Random())});
  limit_cpu_level(CpuLevel::kWide);
}

OpPtr rotation() {
  return make_random_affine({-30, 30}, 0, 0, {1, 1}, {0, 0}, {0, 0}, Interpolation::kBicubic, {});
}

BENCHMARK(jpeg_whole_libjpeg);
BENCHMARK(jpeg_whole);
BENCHMARK(jpeg_random_resized_crop);
BENCHMARK_CAPTURE(jpeg_12_megapixels_to_224, exact, false);
BENCHMARK_CAPTURE(jpeg_12_megapixels_to_224, draft, true);
BENCHMARK_CAPTURE(resize_to_224, bilinear, Interpolation::kBilinear, CpuLevel::kWide);
BENCHMARK_CAPTURE(resize_to_224, bilinear_portable, Interpolation::kBilinear, CpuLevel::kPortable);
BENCHMARK_CAPTURE(resize_to_224, bicubic, Interpolation::kBicubic, CpuLevel::kWide);
BENCHMARK(normalize_channels_first);
BENCHMARK(color_jitter);
BENCHMARK_CAPTURE(on_a_crop, rotate, rotation(), CpuLevel::kWide);
BENCHMARK_CAPTURE(on_a_crop, rotate_portable, rotation(), CpuLevel::kPortable);
BENCHMARK_CAPTURE(on_a_crop, blur, make_gaussian_blur({0.1, 2}), CpuLevel::kWide);
BENCHMARK_CAPTURE(on_a_crop, blur_portable, make_gaussian_blur({0.1, 2}), CpuLevel::kPortable);
BENCHMARK_CAPTURE(on_a_crop, rand_augment, make_rand_augment(2, 9, Interpolation::kNearest, {}),
                  CpuLevel::kWide);

}  // namespace
}  // namespace feedline
