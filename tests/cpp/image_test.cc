// Seeded properties of the image code. Agreement with Pillow and torchvision is tested in Python.
#include <gtest/gtest.h>

#include <numeric>

#include "feedline/base/cpu.h"
#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/chain.h"
#include "feedline/ops/images/color_ops.h"
#include "feedline/ops/images/combinators.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/mix_up.h"
#include "feedline/ops/images/normalize.h"
#include "feedline/ops/images/policies.h"
#include "feedline/value/cast.h"
#include "sample_images.h"

namespace feedline {
namespace {

int64_t between(int64_t low, int64_t high, Random& random) {
  return low + static_cast<int64_t>(random.below(high - low + 1));
}

template <class T>
T one_of(std::initializer_list<T> choices, Random& random) {
  return choices.begin()[random.below(choices.size())];
}

Size any_size(int64_t most, Random& random) {
  if (random.below(8) == 0) most = 4;
  return {between(1, most, random), between(1, most, random)};
}

Rect any_part(Size size, Random& random) {
  const Size part = {between(1, size.height, random), between(1, size.width, random)};
  return {between(0, size.height - part.height, random),
          between(0, size.width - part.width, random), part.height, part.width};
}

Interpolation any_interpolation(Random& random) {
  return one_of({Interpolation::kNearest, Interpolation::kBilinear, Interpolation::kBicubic,
                 Interpolation::kLanczos},
                random);
}

std::string any_jpeg(int64_t channels, Random& random) {
  const Array image =
      sample_image(any_size(100, random), channels, one_of({0, 10, 400}, random), random.split());
  return encode_jpeg(image, {.quality = one_of({5, 50, 90, 100}, random),
                             .sampling = one_of<Size>(
                                 {{1, 1}, {2, 2}, {1, 2}, {2, 1}, {1, 4}, {4, 1}, {1, 3}}, random),
                             .progressive = random.below(5) == 0,
                             .optimized = random.below(2) == 0,
                             .restart_interval = one_of({0, 0, 1, 7}, random)});
}

OpPtr any_geometry(Random& random) {
  const Size size = any_size(80, random);
  return one_of(
      {make_resize(size, any_interpolation(random)),
       make_resize_shorter_side(between(1, 20, random), any_interpolation(random)),
       make_center_crop(size), make_random_crop(any_size(5, random), {2, 3}),
       make_random_resized_crop(size, {0.08, 1}, {0.75, 1.33}, any_interpolation(random)),
       make_random_flip(0.7), make_random_flip(0.7, true), make_letterbox(size, {9}, true),
       make_random_apply(make_resize(size, any_interpolation(random)), 0.5)},
      random);
}

testing::AssertionResult same(const Array& a, const Array& b) {
  if (a.shape() != b.shape() || a.dtype() != b.dtype()) {
    return testing::AssertionFailure() << concat(Value(a), " is not ", Value(b));
  }
  if (std::memcmp(a.data(), b.data(), a.nbytes()) == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the samples differ in the shape " << to_string(a.shape());
}

Array copy_of(const Pixels& pixels) { return convert_pixels(pixels, {}, new_array); }

Array run_in_turn(const std::vector<OpPtr>& ops, Value value, OpCall call) {
  for (const OpPtr& op : ops) value = op->apply(value, call);
  return value.as_array();
}

// Runs each test with and without the vector code.
class ImageTest : public testing::TestWithParam<CpuLevel> {
 protected:
  void SetUp() override { limit_cpu_level(GetParam()); }
  void TearDown() override { limit_cpu_level(CpuLevel::kWide); }

  Random random_{static_cast<uint64_t>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(Levels, ImageTest, testing::Values(CpuLevel::kPortable, CpuLevel::kWide));

TEST_P(ImageTest, AnyRegionOfAJpegEqualsThatPartOfLibjpegsWhole) {
  for (int round = 0; round < 600; ++round) {
    const std::string file = any_jpeg(one_of({1, 3, 3}, random_), random_);
    const int shrink = one_of({1, 1, 1, 2, 4, 8}, random_);
    const Array whole = decode_with_libjpeg(file, shrink);
    for (int crop = 0; crop < 4; ++crop) {
      Jpeg jpeg(file, {});
      jpeg.shrink(shrink);
      const Rect region = crop == 0 ? Rect::all_of(jpeg.size()) : any_part(jpeg.size(), random_);
      ASSERT_TRUE(same(copy_of(jpeg.read(region)), copy_of(Pixels::all_of(whole).part(region))))
          << "round " << round << ", shrunk by " << shrink;
    }
  }
}

TEST_P(ImageTest, ARegionOfAProgressiveJpegWithoutItsLastScansEqualsThatPartOfTheWhole) {
  std::string file = encode_jpeg(sample_image({70, 90}, 3, 20, random_), {.progressive = true});
  for (int dropped = 0; dropped < 8; ++dropped) {
    file = file.substr(0, file.rfind("\xff\xda")) + "\xff\xd9";
    const Rect region = any_part({70, 90}, random_);
    EXPECT_TRUE(same(copy_of(Jpeg(file, {}).read(region)),
                     copy_of(Pixels::all_of(decode_with_libjpeg(file)).part(region))));
  }
}

TEST_P(ImageTest, AJpegCutAnywhereIsRefusedEvenForItsFirstPixel) {
  for (const JpegRecipe& recipe : {JpegRecipe(), {.progressive = true}, {.restart_interval = 2}}) {
    const std::string file = encode_jpeg(sample_image({40, 24}, 3, 10, random_), recipe);
    for (size_t length = 3; length < file.size(); ++length) {
      const std::string cut = file.substr(0, length);
      ASSERT_THROW(Jpeg(cut, {}).read({0, 0, 1, 1}), Error) << length;
      ASSERT_THROW(Jpeg(cut, {}).read_all(new_array), Error) << length;
    }
  }
}

TEST_P(ImageTest, ADamagedScanIsRefusedOrReadAsLibjpegReadsIt) {
  const std::string sound = encode_jpeg(sample_image({48, 48}, 3, 30, random_), {});
  const auto data_begin = static_cast<int64_t>(sound.find("\xff\xda") + 14);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string file = sound;
    file[between(data_begin, file.size() - 3, random_)] ^= 1 << random_.below(8);
    try {
      const Array image = Jpeg(file, {}).read_all(new_array);
      ASSERT_TRUE(same(image, decode_with_libjpeg(file))) << round;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 1000);
}

TEST_P(ImageTest, FusedOpsEqualTheOpsInTurn) {
  for (int round = 0; round < 600; ++round) {
    const Value file = Bytes::copy_of(any_jpeg(one_of({1, 3, 3, 4}, random_), random_));
    const PixelFormat format = {one_of({0, 1, 3, 3, 4}, random_),
                                one_of({DType::kUint8, DType::kUint8, DType::kUint16}, random_)};
    std::vector<OpPtr> ops = {std::make_shared<DecodeImage>(DecodeImage::Options{format})};
    for (int64_t left = between(1, 4, random_); left > 0; --left) {
      ops.push_back(any_geometry(random_));
    }
    if (random_.below(3) == 0) {
      const DType dtype = one_of({DType::kFloat16, DType::kFloat32}, random_);
      ops.push_back(
          std::make_shared<Normalize>(std::vector<Normalize::Channel>{{0.4, 0.2}}, dtype));
      ops.push_back(std::make_shared<Transpose>(Shape{2, 0, 1}));
    }
    const Random draws = random_.split();
    ImageContext context = {.is_mask = random_.below(4) == 0};
    const OpCall call = {.random = draws, .image = &context};
    ASSERT_TRUE(same(run_in_turn({chain(ops)}, file, call), run_in_turn(ops, file, call))) << round;
  }
}

TEST_P(ImageTest, TheLastOpWritesIntoTheDestination) {
  const Value file = Bytes::copy_of(any_jpeg(3, random_));
  const OpPtr decode = std::make_shared<DecodeImage>(DecodeImage::Options());
  const OpPtr crop = make_center_crop({200, 9});
  const OpPtr jitter = make_color_jitter({{ColorChange::kHue, {-0.1, 0.1}}});
  for (const OpPtr& op : {decode, chain({decode, crop}), chain({decode, crop, jitter})}) {
    std::vector<Array> rows;
    const Destination destination = [&](std::string_view /*key*/, DType dtype, const Shape& shape) {
      return rows.emplace_back(dtype, shape);
    };
    const Array result = run_in_turn({op}, file, {.destination = &destination});
    ASSERT_EQ(rows.size(), 1);
    EXPECT_EQ(result.data(), rows.front().data());
  }
}

TEST(ImageOps, AugmentationsGiveTheSameBytesAtEveryCpuLevel) {
  const Interval angles = {-40, 40};
  const std::vector<OpPtr> ops = {
      make_rand_augment(3, 20, Interpolation::kBicubic, {7}),
      make_trivial_augment_wide(Interpolation::kBilinear, {}),
      make_random_affine(angles, 0.2, 0.2, {0.3, 3}, angles, angles, Interpolation::kBicubic, {}),
      make_gaussian_blur({0.1, 5}),
      make_color_jitter({{ColorChange::kContrast, {0.5, 1.5}}, {ColorChange::kHue, {-0.5, 0.5}}}),
      std::make_shared<Normalize>(std::vector<Normalize::Channel>{{0.4, 0.2}}, DType::kFloat32)};
  Random random;
  for (int round = 0; round < 200; ++round) {
    const Array image =
        sample_image(any_size(70, random), between(1, 4, random), 400, random.split());
    const OpCall call = {.random = random.split()};
    limit_cpu_level(CpuLevel::kPortable);
    const Array portable = run_in_turn(ops, image, call);
    for (const CpuLevel level : {CpuLevel::kVector, CpuLevel::kWide}) {
      limit_cpu_level(level);
      ASSERT_TRUE(same(run_in_turn({chain(ops)}, image, call), portable)) << round;
    }
  }
}

TEST(MixUp, LabelsSayHowMuchOfEachImageIsLeft) {
  constexpr int kRounds = 4000;
  for (const bool cuts : {false, true}) {
    const MixUpOptions options = {3, cuts ? 0 : 0.8, cuts ? 1.0 : 0, 0, true};
    double squares = 0;
    for (int round = 0; round < kRounds; ++round) {
      const Array a = Array::zeros(DType::kFloat32, {3, 7, 9});
      const Array b = a.copy();
      std::ranges::fill(a.items<float>(), 1);
      std::array<float, 3> soft_a = {};
      std::array<float, 3> soft_b = {};
      mix_pair(options, a, b, 0, 2, soft_a.data(), soft_b.data(), Random(round));
      const auto mean = [](const Array& image) {
        const std::span<float> samples = image.items<float>();
        return std::accumulate(samples.begin(), samples.end(), 0.0) / image.size();
      };
      ASSERT_NEAR(mean(a), soft_a[0], 1e-6);
      ASSERT_NEAR(mean(b), soft_b[0], 1e-6);
      ASSERT_NEAR(soft_a[0] + soft_a[2], 1, 1e-6);
      squares += (soft_a[0] - 0.5) * (soft_a[0] - 0.5);
    }
    if (!cuts) {
      EXPECT_NEAR(squares / kRounds, 1 / (4 * (2 * 0.8 + 1)), 0.005);  // Beta's variance
    }
  }
}

TEST(ImageOps, VectorCodeEqualsPortableCode) {
  const OpPtr to_unit_floats =
      std::make_shared<Normalize>(std::vector<Normalize::Channel>{{0, 1}}, DType::kFloat32);
  const OpPtr jitter = make_color_jitter({{ColorChange::kBrightness, {0.5, 1.5}},
                                          {ColorChange::kContrast, {0.5, 1.5}},
                                          {ColorChange::kSaturation, {0.5, 1.5}},
                                          {ColorChange::kHue, {-0.5, 0.5}}});
  Random random;
  for (int round = 0; round < 500; ++round) {
    const Array image =
        sample_image(any_size(150, random), between(1, 5, random), 400, random.split());
    if (image.shape()[2] == 5 && image.shape()[0] < 5) continue;  // refused, as channels first
    std::vector<OpPtr> ops;
    ops.push_back(make_resize(any_size(150, random), any_interpolation(random)));
    if (image.shape()[2] == 3 && random.below(2) == 0) {
      if (random.below(2) == 0) ops.push_back(to_unit_floats);
      ops.push_back(jitter);
    }
    const OpCall call = {.random = random.split()};
    limit_cpu_level(CpuLevel::kPortable);
    const Array portable = run_in_turn(ops, image, call);
    limit_cpu_level(CpuLevel::kWide);
    ASSERT_TRUE(same(run_in_turn(ops, image, call), portable)) << round;
  }
}

}  // namespace
}  // namespace feedline
