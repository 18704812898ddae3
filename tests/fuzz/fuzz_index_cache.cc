// A cache is refused, or describes a whole file and encodes back to the same bytes.
#include <algorithm>

#include "feedline/formats/tfrecord/reader.h"
#include "feedline/formats/tfrecord/record_array.h"
#include "fuzzing.h"

namespace feedline {

void check(std::string_view bytes) {
  const uint64_t size = bytes.size() >= 8 ? load<uint64_t>(bytes.data() + bytes.size() - 8) : 0;
  std::string sealed = concat(bytes, "crc!");  // so that the search gets past the checksum
  store(&sealed[bytes.size()], crc32c(bytes));
  for (const std::string_view cached : {bytes, std::string_view(sealed)}) {
    const auto offsets = decode_index(kTFRecordFraming, cached, "v", size);
    if (!offsets) continue;
    require(offsets->front() == 0 && std::ranges::is_sorted(*offsets));
    const std::string version(cached.substr(16, load<uint64_t>(cached.data() + 8)));
    require(version == "v" || version.ends_with("-v"));  // after an inode's number
    require(encode_index(kTFRecordFraming, {"", version, *offsets}) == cached);
  }
}

}  // namespace feedline
