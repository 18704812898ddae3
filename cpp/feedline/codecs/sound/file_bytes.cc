#include "feedline/codecs/sound/file_bytes.h"

namespace feedline::sound {

size_t leading_tag_size(std::string_view bytes) {
  constexpr size_t kHeader = 10;
  if (bytes.size() < kHeader || !bytes.starts_with("ID3") || byte_at(bytes, 3) > 4) return 0;
  size_t size = 0;
  for (size_t i = 6; i < kHeader; ++i) size = size << 7 | (byte_at(bytes, i) & 0x7f);
  const bool has_footer = (byte_at(bytes, 5) & 0x10) != 0;
  return size + kHeader * (has_footer ? 2 : 1);
}

std::string_view without_trailing_tags(std::string_view file) {
  constexpr size_t kId3 = 128;
  constexpr size_t kApeFooter = 32;
  if (file.size() >= kId3 && has_at(file, file.size() - kId3, "TAG")) file.remove_suffix(kId3);
  if (file.size() >= kApeFooter && has_at(file, file.size() - kApeFooter, "APETAGEX")) {
    const std::string_view footer = file.substr(file.size() - kApeFooter);
    const bool has_header = (byte_at(footer, 23) & 0x80) != 0;
    const uint64_t size = number_at(footer, 12, 4, false) + (has_header ? kApeFooter : 0);
    if (size <= file.size()) file.remove_suffix(size);
  }
  return file;
}

}  // namespace feedline::sound
