#include "feedline/codecs/image/png_chunks.h"

#include <zlib.h>

#include <charconv>
#include <string>

#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

// Moves past the next `end`, and gives what came before it.
std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// At most the first MiB. Damaged data gives what it can.
std::string inflate_text(std::string_view packed) {
  std::string text(size_t{1} << 20, '\0');
  uLongf size = text.size();
  uncompress(reinterpret_cast<Bytef*>(text.data()), &size,
             reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  text.resize(size);
  return text;
}

// `rest` is the chunk's data after its keyword.
std::string text_of_chunk(std::string_view type, std::string_view rest) {
  if (type == "tEXt" || rest.size() < 2) return std::string(rest);
  if (type == "zTXt") return inflate_text(rest.substr(1));
  const bool is_packed = rest.front() != 0;
  rest.remove_prefix(2);
  take_until(rest, '\0');  // the language
  take_until(rest, '\0');  // the keyword in that language
  return is_packed ? inflate_text(rest) : std::string(rest);
}

// ImageMagick's form: an empty line, a name, a size, and then lines of hexadecimal digits.
std::string bytes_of_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) take_until(text, '\n');
  std::string bytes;
  while (!text.empty()) {
    for (std::string_view line = take_until(text, '\n'); line.size() >= 2; line.remove_prefix(2)) {
      uint8_t byte = 0;
      std::from_chars(line.data(), line.data() + 2, byte, 16);
      bytes += static_cast<char>(byte);
    }
  }
  return bytes;
}

}  // namespace

Orientation png_orientation(std::string_view file) {
  constexpr size_t kSignature = 8;
  constexpr size_t kFraming = 12;  // a length and a type ahead of the data, and a CRC after it
  std::string exif;
  std::string xmp;
  for (size_t chunk = kSignature; chunk + kFraming <= file.size();) {
    const size_t length = __builtin_bswap32(load<uint32_t>(&file[chunk]));
    const std::string_view type = file.substr(chunk + 4, 4);
    std::string_view data = file.substr(chunk + 8, length);
    chunk += kFraming + length;
    if (type == "eXIf") exif = data;
    if (type != "tEXt" && type != "zTXt" && type != "iTXt") continue;
    const std::string_view keyword = take_until(data, '\0');
    const bool is_exif = keyword == "exif" || keyword == "Raw profile type exif" ||
                         keyword == "Raw profile type APP1";
    const bool is_xmp = keyword == "XML:com.adobe.xmp" || keyword == "Raw profile type xmp";
    std::string& found = is_exif ? exif : xmp;
    if ((!is_exif && !is_xmp) || !found.empty()) continue;
    found = text_of_chunk(type, data);
    if (keyword.starts_with("Raw")) found = bytes_of_profile(found);
  }
  return Orientation::of(exif, xmp);
}

}  // namespace feedline
