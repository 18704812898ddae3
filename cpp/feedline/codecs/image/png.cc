#include "feedline/codecs/image/png.h"

#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>

#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

bool wants_libpng_gray(const PixelFormat& format) {
  return format.as_tensorflow && (format.channels == 1 || format.channels == 2);
}

class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {
    if (info_ != nullptr) return;
    png_destroy_read_struct(&png_, nullptr, nullptr);
    throw std::bad_alloc();
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Array decode(const PixelFormat& format, const Allocate& allocate) {
    guarded([&] { read_header(format); });
    const Size size = {png_get_image_height(png_, info_), png_get_image_width(png_, info_)};
    check_pixel_limit(size);
    guarded([&] { choose_transforms(format); });

    const int64_t channels = png_get_channels(png_, info_);
    const DType dtype = png_get_bit_depth(png_, info_) == 16 ? DType::kUint16 : DType::kUint8;
    const bool as_wanted = format.accepts(dtype, channels);
    const Shape shape = {size.height, size.width, channels};
    Array image = as_wanted ? allocate(dtype, shape) : scratch_array(dtype, shape);
    const Pixels pixels = Pixels::all_of(image);
    guarded([&] { read_rows(pixels); });
    if (as_wanted) return image;
    if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE) {
      return convert_pixels(pixels, format, allocate);
    }
    // Indices are not intensities, so they keep their values in a wider type.
    Array wide = allocate(DType::kUint16, shape);
    std::copy_n(image.data<uint8_t>(), image.size(), wide.data<uint16_t>());
    return wide;
  }

 private:
  // libpng leaves `work` by longjmp, so `work` must have no local that has a destructor.
  template <class Work>
  void guarded(const Work& work) {
    if (setjmp(png_jmpbuf(png_)) != 0) reject("cannot decode the PNG: ", message_.data());
    work();
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& text = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(text.data(), text.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void on_read(png_structp png, png_bytep to, size_t count) {
    std::string_view& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "the file is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(to), count));
  }

  void read_header(const PixelFormat& format) {
    png_set_read_fn(png_, this, on_read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Skips every chunk that does not bear on the pixels. libpng's gray depends on the gamma.
    if (!wants_libpng_gray(format)) {
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    }
    png_read_info(png_, info_);
  }

  // Leaves whole bytes, and the colours and transparency that `format` needs.
  void choose_transforms(const PixelFormat& format) {
    const bool has_palette = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE;
    if (format.channels == 0 && (!format.dtype || (has_palette && !format.as_tensorflow))) {
      png_set_packing(png_);
    } else if (has_palette) {
      png_set_palette_to_rgb(png_);
    } else {
      png_set_expand_gray_1_2_4_to_8(png_);
    }
    if (format.channels == 2 || format.channels == 4) png_set_tRNS_to_alpha(png_);
    if (wants_libpng_gray(format) && (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR)) {
      constexpr png_fixed_point kRed = 29900;  // ITU-R 601, in parts of 100,000
      constexpr png_fixed_point kGreen = 58700;
      png_set_rgb_to_gray_fixed(png_, PNG_ERROR_ACTION_NONE, kRed, kGreen);
    }
    png_set_swap(png_);
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
  }

  void read_rows(const Pixels& pixels) {
    for (int pass = 0; pass < passes_; ++pass) {
      for (int64_t y = 0; y < pixels.size.height; ++y) {
        png_read_row(png_, pixels.row<png_byte>(y), nullptr);
      }
    }
    png_read_end(png_, nullptr);
  }

  std::string_view unread_;
  std::array<char, 256> message_ = {};
  png_structp png_;
  png_infop info_;
  int passes_ = 1;
};

}  // namespace

Array decode_png(std::string_view file, const PixelFormat& format, const Allocate& allocate) {
  return PngReader(file).decode(format, allocate);
}

}  // namespace feedline
