#include "feedline/ops/images/decode_image.h"

#include "feedline/codecs/image/png.h"
#include "feedline/codecs/image/png_chunks.h"
#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

Array blank(const Shape& axes, Size size, const PixelFormat& format, const Allocate& allocate) {
  const Shape frame = {size.height, size.width, std::max<int64_t>(format.channels, 1)};
  Array image = allocate(format.dtype.value_or(DType::kUint8), axes + frame);
  std::fill_n(image.data(), image.nbytes(), 0);
  return image;
}

void refuse_floats_of(std::string_view name, const PixelFormat& format) {
  if (format.dtype != DType::kFloat32) return;
  reject("a ", name,
         " holds integers, and dtype='float32' is for files of floats. Decode it as "
         "'uint8' or 'uint16'; then Cast('float32') keeps the values, and Normalize(0, 1) scales "
         "them to 0..1");
}

}  // namespace

Value DecodeImage::apply(const Value& input, OpCall& call) const {
  Array image = decode(input, format_for(is_for_mask(call)),
                       std::bind_front(&OpCall::allocate_result, &call));
  leave_trail(image.shape(), call);
  return image;
}

void DecodeImage::edit(Picture& picture) const {
  const bool is_mask = picture.is_mask();
  const Value& input = picture.value();
  const auto* file = input.get<Bytes>();
  if (file != nullptr && is_jpeg(file->view())) {
    picture.replace(
        Canvas(open_jpeg(file->view(), format_for(is_mask)), options_.draft && !is_mask));
  } else {
    picture.replace(decode(input, format_for(is_mask), scratch_array));
  }
  leave_trail(picture.shape(), picture.call());
}

Jpeg DecodeImage::open_jpeg(std::string_view file, const PixelFormat& format) const {
  refuse_floats_of("JPEG", format);
  return {file, format, {.orient = options_.orient, .truncated = options_.truncated}};
}

// Turning a photograph upright is no move: labels are made on the image as people see it.
void DecodeImage::leave_trail(const Shape& shape, const OpCall& call) const {
  Trail* trail = trail_of(call);
  if (trail == nullptr) return;
  trail->events.emplace_back(Trail::Load{this});
  if (shape.count() != 0) trail->events.emplace_back(Trail::Move{ImageLayout::of(shape), {}});
}

Array DecodeImage::decode(const Value& input, const PixelFormat& format,
                          const Allocate& allocate) const {
  if (const auto* file = input.get<Bytes>()) return decode_one(file->view(), format, allocate);
  const auto* files = input.get<Array>();
  if (files == nullptr || files->dtype() != DType::kString) {
    reject("expected the bytes of an image file, got ", input);
  }
  return decode_frames(*files, format, allocate);
}

Array DecodeImage::decode_one(std::string_view file, const PixelFormat& format,
                              const Allocate& allocate) const {
  if (is_jpeg(file)) return open_jpeg(file, format).read_all(allocate);
  if (is_png(file)) {
    refuse_floats_of("PNG", format);
    const Orientation turn = options_.orient ? png_orientation(file) : Orientation();
    if (turn.is_upright()) return decode_png(file, format, allocate);
    return turn_upright(Pixels::all_of(decode_png(file, format, scratch_array)), turn, allocate);
  }
  if (file.empty()) {
    if (options_.empty) return blank({}, *options_.empty, format, allocate);
    reject("the image has no bytes; DecodeImage(empty=(height, width)) would give zeros for it");
  }
  if (!options_.other_formats) reject("the bytes are neither a JPEG nor a PNG");
  PixelFormat wanted = format;
  if (format.as_tensorflow && format.channels == 0 && file.starts_with("GIF")) wanted.channels = 3;
  const Array image = options_.other_formats->decode(file, wanted, options_.orient);
  return convert_pixels(Pixels::all_of(image), wanted, allocate);
}

// The first frame's header gives the shape of the whole, and each is decoded into its place.
Array DecodeImage::decode_frames(const Array& files, const PixelFormat& format,
                                 const Allocate& allocate) const {
  if (files.size() == 0) {
    return blank(files.shape(), options_.empty.value_or(Size()), format, allocate);
  }
  Array frames;
  int64_t index = 0;
  const Allocate next_frame = [&](DType dtype, const Shape& shape) {
    if (index == 0) frames = allocate(dtype, files.shape() + shape);
    const Shape first = frames.shape().without_first(files.rank());
    if (shape != first || dtype != frames.dtype()) {
      reject("it is ", dtype, " of shape ", shape, ", but frame 0 is ", frames.dtype(),
             " of shape ", first);
    }
    return frames.reshaped(Shape{static_cast<int64_t>(files.size())} + shape).row(index);
  };
  try {
    for (const Bytes& file : files.items<Bytes>()) {
      decode_one(file.view(), format, next_frame);
      ++index;
    }
  } catch (Error& error) {
    error.reason = concat("frame ", index, ": ", error.reason);
    throw;
  }
  return frames;
}

}  // namespace feedline
