// The headers of a tar archive, in the ustar, pax and GNU dialects.
//
// A member is a header block and then its data, padded to whole blocks. A name or a size that does
// not fit the header is the data of an extra member ahead of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace feedline::tar {

inline constexpr size_t kBlock = 512;
inline constexpr size_t kLongestName = 4096;
inline constexpr size_t kLargestExtension = size_t{1} << 20;  // the data of one extra member

constexpr uint64_t padded(uint64_t size) { return (size + kBlock - 1) / kBlock * kBlock; }

// A view of one block.
class Header {
 public:
  static constexpr std::string_view kMagic = "ustar";  // which only the oldest dialect lacks
  static constexpr size_t kMagicOffset = 257;
  static constexpr size_t kNameBytes = 100;

  // Nothing unless `bytes` begin with a whole block that passes its checksum.
  static std::optional<Header> at(std::string_view bytes);

  char type() const { return block_[156]; }
  // Throws kDataLoss if the field is no number, or one that no file could have.
  uint64_t size() const;
  std::string name() const;

 private:
  explicit Header(const char* block) : block_(block) {}

  const char* block_;
};

// What the extra members ahead of a header say in its place.
struct Extensions {
  // Takes in the data of a pax member: lines of "LENGTH key=value". Throws kDataLoss.
  void read_pax(std::string_view lines);
  // Takes in the data of a GNU long name.
  void read_name(std::string_view text);

  std::optional<std::string> name;
  std::optional<uint64_t> size;
  bool sparse = false;
};

}  // namespace feedline::tar
