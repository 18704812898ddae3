#include "feedline/codecs/image/jpeg.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <optional>
#include <span>

#include "feedline/codecs/image/jpeg_plugin.h"
#include "feedline/codecs/image/jpeg_segments.h"
#include "feedline/codecs/image/scratch.h"
#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

// Real files have about ten. Each costs a pass over the image, however few bytes it takes.
constexpr int kMaxScans = 500;

// Of libjpeg's warnings, those after which it makes pixels up.
bool means_damage(int code, int unread_marker) {
  // Some cameras end the scan a few bytes early, and Pillow and TensorFlow both let that pass.
  if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC) return unread_marker != JPEG_EOI;
  return code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
         code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_PROGRESSION;
}

// Adobe's files, which are nearly all that there are, store each ink inverted.
void invert_inks(const Pixels& cmyk) {
  for (int64_t y = 0; y < cmyk.size.height; ++y) {
    auto* row = cmyk.row<uint8_t>(y);
    std::transform(row, row + cmyk.size.width * 4, row, std::bit_not<uint8_t>());
  }
}

void inverted_inks_to_rgba(const Pixels& cmyk) {
  for (int64_t y = 0; y < cmyk.size.height; ++y) {
    auto* pixel = cmyk.row<uint8_t>(y);
    for (int64_t x = 0; x < cmyk.size.width; ++x, pixel += 4) {
      for (int ink = 0; ink < 3; ++ink) pixel[ink] = (pixel[ink] * pixel[3] + 127) / 255;
      pixel[3] = 255;
    }
  }
}

}  // namespace

// libjpeg's state, which must not move, and the calls into it.
class Jpeg::Decoder {
 public:
  Decoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&info_); }

  Size size() const { return {info_.output_height, info_.output_width}; }
  int64_t channels() const { return info_.output_components; }
  bool is_cmyk() const { return info_.out_color_space == JCS_CMYK; }

  void open(std::string_view file, const PixelFormat& format) {
    guarded([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      jpeg_mem_src(&info_, reinterpret_cast<const uint8_t*>(file.data()), file.size());
      jpeg_read_header(&info_, TRUE);
      if (format.channels >= 3 && info_.out_color_space == JCS_GRAYSCALE)
        info_.out_color_space = JCS_RGB;
      if (format.as_tensorflow && format.channels == 1 && info_.jpeg_color_space == JCS_YCbCr) {
        info_.out_color_space = JCS_GRAYSCALE;
      }
      jpeg_calc_output_dimensions(&info_);
    });
    check_pixel_limit(size());
    if (info_.out_color_space == JCS_UNKNOWN) {
      reject("cannot decode the JPEG: it has ", info_.num_components, " colour components");
    }
  }

  void shrink(int factor) {
    info_.scale_denom = factor;
    guarded([&] { jpeg_calc_output_dimensions(&info_); });
  }

  // Returns the rectangle around `region` that `read_rows` will give.
  Rect start(const Rect& region) {
    if (jpeg_has_multiple_scans(&info_)) coefficients_.emplace(coefficient_bytes());
    guarded([&] { jpeg_start_decompress(&info_); });
    if (smooths_blocks()) return {0, 0, region.bottom(), size().width};
    // Chroma is interpolated between neighbours, but not at the edge of a crop nor in a narrow one.
    constexpr int64_t kNarrowest = 16;
    const int64_t spare = info_.max_h_samp_factor > 1 ? 1 : 0;
    const int64_t right = std::min(std::max(region.right() + spare, kNarrowest), size().width);
    JDIMENSION left = std::max<int64_t>(std::min(region.left - spare, right - kNarrowest), 0);
    JDIMENSION width = right - left;
    if (can_crop_columns()) {
      guarded([&] { jpeg_crop_scanline(&info_, &left, &width); });
    } else {
      left = 0;
      width = size().width;
    }
    info_.plug_in_scan(left, width);
    if (region.top > 0) guarded([&] { jpeg_skip_scanlines(&info_, region.top); });
    return {region.top, left, region.height, width};
  }

  void read_rows(const Pixels& to) {
    guarded([&] {
      std::array<JSAMPROW, 16> rows = {};
      for (int64_t y = 0; y < to.size.height;) {
        const int64_t count = std::min<int64_t>(rows.size(), to.size.height - y);
        for (int64_t i = 0; i < count; ++i) rows[i] = to.row<JSAMPLE>(y + i);
        y += jpeg_read_scanlines(&info_, rows.data(), count);
      }
    });
    check_end_marker();
  }

 private:
  // libjpeg leaves `work` by longjmp, so `work` must have no local that has a destructor.
  template <class Work>
  void guarded(const Work& work) {
    if (setjmp(escape_) != 0) refuse();
    work();
  }

  [[noreturn]] void refuse() {
    if (errors_.msg_code == JWRN_JPEG_EOF) refuse_as_cut();
    if (info_.input_scan_number > kMaxScans) {
      reject("cannot decode the JPEG: it has more than ", kMaxScans, " scans");
    }
    std::array<char, JMSG_LENGTH_MAX> message = {};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    reject("cannot decode the JPEG: ", message.data());
  }

  [[noreturn]] static void refuse_as_cut() {
    reject("cannot decode the JPEG: the file is cut short");
  }

  static Decoder& of(j_common_ptr info) { return *static_cast<Decoder*>(info->client_data); }

  [[noreturn]] static void on_error(j_common_ptr info) { std::longjmp(of(info).escape_, 1); }

  static void on_message(j_common_ptr info, int level) {
    if (level < 0 && means_damage(info->err->msg_code, of(info).info_.unread_marker))
      on_error(info);
  }

  static void on_progress(j_common_ptr info) {
    if (of(info).info_.input_scan_number > kMaxScans) on_error(info);
  }

  // A file of several scans is held whole, as coefficients, until its last scan is read.
  size_t coefficient_bytes() const {
    size_t blocks = 0;
    for (const auto& component : std::span(info_.comp_info, info_.num_components)) {
      blocks += size_t{component.width_in_blocks} * component.height_in_blocks;
    }
    return blocks * sizeof(JBLOCK);
  }

  // When it also shrinks, libjpeg-turbo before 3.0 gives a crop too few columns of chroma that is
  // subsampled 4 x 2 or 2 x 4, and fills the rest from uninitialised memory.
  bool can_crop_columns() const {
    return info_.scale_denom == 1 || info_.max_h_samp_factor * info_.max_v_samp_factor < 8;
  }

  // A progressive file that lacks its last scans is smoothed across blocks, and so across a crop.
  bool smooths_blocks() const {
    if (info_.coef_bits == nullptr) return false;
    return std::any_of(info_.coef_bits, info_.coef_bits + info_.num_components, [](auto& missing) {
      return std::any_of(missing, missing + DCTSIZE2, [](int bits) { return bits != 0; });
    });
  }

  // Coded data cannot hold these two bytes, so finding them takes no decoding.
  void check_end_marker() {
    if (jpeg_input_complete(&info_) && jpeg_has_multiple_scans(&info_)) return;
    const auto* next = reinterpret_cast<const char*>(info_.src->next_input_byte);
    const std::string_view unread(next, info_.src->bytes_in_buffer);
    if (info_.unread_marker != JPEG_EOI && unread.rfind("\xff\xd9") == std::string_view::npos) {
      refuse_as_cut();
    }
  }

  std::optional<LibraryMemory> coefficients_;
  JpegState info_ = {};
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
  std::jmp_buf escape_ = {};
};

Jpeg::Jpeg(std::string_view file, const PixelFormat& format, Options options)
    : mended_(options.truncated ? mend_cut_jpeg(file) : Buffer()),
      decoder_(std::make_unique<Decoder>()),
      format_(format),
      orientation_(options.orient ? jpeg_orientation(file) : Orientation()) {
  decoder_->open(mended_ ? mended_.view() : file, format);
  if (format.as_tensorflow && format.channels == 0 && decoder_->is_cmyk()) format_.channels = 3;
}

Jpeg::Jpeg(Jpeg&&) noexcept = default;
Jpeg& Jpeg::operator=(Jpeg&&) noexcept = default;
Jpeg::~Jpeg() = default;

Size Jpeg::size() const { return orientation_.upright_size(decoder_->size()); }

Shape Jpeg::shape() const {
  const int64_t channels = format_.channels != 0 ? format_.channels : decoder_->channels();
  return {size().height, size().width, channels};
}

void Jpeg::shrink(int factor) { decoder_->shrink(factor); }

Array Jpeg::read_all(const Allocate& allocate) {
  const Rect all = Rect::all_of(decoder_->size());
  if (!orientation_.is_upright()) return turn_upright(read_stored(all), orientation_, allocate);
  if (decoder_->is_cmyk() || !format_.accepts(DType::kUint8, decoder_->channels())) {
    return convert_pixels(read_stored(all), {}, allocate);
  }
  decoder_->start(all);
  Array image = allocate(DType::kUint8, {all.height, all.width, decoder_->channels()});
  decoder_->read_rows(Pixels::all_of(image));
  return image;
}

Pixels Jpeg::read(const Rect& region) {
  Pixels stored = read_stored(orientation_.stored_rect(region, size()));
  if (orientation_.is_upright()) return stored;
  return Pixels::all_of(turn_upright(stored, orientation_, scratch_array));
}

Pixels Jpeg::read_stored(const Rect& region) {
  const Rect decoded = decoder_->start(region);
  const Pixels rows = Pixels::all_of(
      scratch_array(DType::kUint8, {decoded.height, decoded.width, decoder_->channels()}));
  decoder_->read_rows(rows);
  Pixels pixels = rows.part(
      {region.top - decoded.top, region.left - decoded.left, region.height, region.width});
  if (decoder_->is_cmyk()) (format_.channels == 0 ? invert_inks : inverted_inks_to_rgba)(pixels);
  if (format_.accepts(pixels.dtype, pixels.channels)) return pixels;
  return Pixels::all_of(convert_pixels(pixels, format_, scratch_array));
}

}  // namespace feedline
