#include "feedline/io/file_kind.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace feedline {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  std::string_view kind;
  size_t offset = 0;
};

constexpr std::array kSignatures = {
    Signature{"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to fetch the data"},
    Signature{"PK\x03\x04", "a zip archive"},
    Signature{"PK\x05\x06", "a zip archive"},
    Signature{"ustar", "a tar archive", 257},
    Signature{"PAR1", "a Parquet file"},
    Signature{"ARROW1", "an Arrow file"},
    Signature{"\x89HDF", "an HDF5 file"},
    Signature{"\x93NUMPY", "a NumPy array file"},
    Signature{"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "an ArrayRecord or Riegeli file"},
    Signature{"\x89PNG", "a PNG image"},
    Signature{"\xff\xd8\xff", "a JPEG image"},
    Signature{"\x28\xb5\x2f\xfd", "a Zstandard file; decompress it first"},
    Signature{"\xfd\x37zXZ\0"sv, "an xz file; decompress it first"},
    Signature{"1AY&SY", "a bzip2 file; decompress it first", 4},
};

bool is_text(std::string_view start) {
  const auto is_control = [](uint8_t byte) { return byte < 0x20 && (byte < '\t' || byte > '\r'); };
  return start.size() >= 4 && std::none_of(start.begin(), start.end(), is_control);
}

}  // namespace

std::optional<std::string> foreign_kind(std::string_view start) {
  for (const auto& [magic, kind, offset] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(magic)) return std::string(kind);
  }
  if (is_text(start.substr(0, 256))) return "text";
  return std::nullopt;
}

}  // namespace feedline
