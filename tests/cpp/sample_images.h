// Makes images and JPEG files for the tests and benchmarks, and decodes them with plain libjpeg.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "feedline/base/random.h"
#include "feedline/codecs/image/libjpeg.h"
#include "feedline/codecs/image/pixels.h"

namespace feedline {

// Waves of colour, with noise of up to `noise` levels on top.
inline Array sample_image(Size size, int64_t channels, double noise, Random random) {
  Array image(DType::kUint8, {size.height, size.width, channels});
  auto* sample = image.data<uint8_t>();
  for (int64_t y = 0; y < size.height; ++y) {
    for (int64_t x = 0; x < size.width; ++x) {
      const double grain = random.uniform(-noise, noise) * std::sin((x + y) * 0.02);
      for (int64_t c = 0; c < channels; ++c) {
        const double wave = 128 + 90 * std::sin(x * 0.05 * (c + 1) + y * 0.03 * (4 - c));
        *sample++ = std::clamp(wave + grain + random.uniform(-noise, noise) / 4, 0.0, 255.0);
      }
    }
  }
  return image;
}

struct JpegRecipe {
  int quality = 90;
  Size sampling = {1, 1};  // samples of the first component for each of the others'
  bool progressive = false;
  bool optimized = false;
  int restart_interval = 0;
};

// `image` is gray, RGB or CMYK.
inline std::string encode_jpeg(const Array& image, const JpegRecipe& recipe) {
  const Pixels pixels = Pixels::all_of(image);
  jpeg_compress_struct info = {};
  jpeg_error_mgr errors = {};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &bytes, &size);
  info.image_height = pixels.size.height;
  info.image_width = pixels.size.width;
  info.input_components = pixels.channels;
  info.in_color_space = pixels.channels == 3 ? JCS_RGB : JCS_CMYK;
  if (pixels.channels == 1) info.in_color_space = JCS_GRAYSCALE;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, recipe.quality, TRUE);
  info.comp_info[0].v_samp_factor = recipe.sampling.height;
  info.comp_info[0].h_samp_factor = recipe.sampling.width;
  info.optimize_coding = static_cast<boolean>(recipe.optimized);
  info.restart_interval = recipe.restart_interval;
  if (recipe.progressive) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  while (info.next_scanline < info.image_height) {
    auto* row = pixels.row<JSAMPLE>(info.next_scanline);
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  std::string file(bytes, bytes + size);
  jpeg_destroy_compress(&info);
  std::free(bytes);
  return file;
}

inline Array decode_with_libjpeg(std::string_view file, int shrink = 1) {
  jpeg_decompress_struct info = {};
  jpeg_error_mgr errors = {};
  info.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const uint8_t*>(file.data()), file.size());
  jpeg_read_header(&info, TRUE);
  info.scale_denom = shrink;
  jpeg_start_decompress(&info);
  Array image(DType::kUint8, {info.output_height, info.output_width, info.output_components});
  const Pixels pixels = Pixels::all_of(image);
  while (info.output_scanline < info.output_height) {
    auto* row = pixels.row<JSAMPLE>(info.output_scanline);
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_destroy_decompress(&info);
  return image;
}

inline Array new_array(DType dtype, const Shape& shape) { return {dtype, shape}; }

}  // namespace feedline
