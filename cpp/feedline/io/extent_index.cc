#include "feedline/io/extent_index.h"

#include <algorithm>

#include "feedline/base/error.h"
#include "feedline/io/crc32c.h"
#include "feedline/io/input.h"
#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

std::string cache_header(const Framing& framing, std::string_view version) {
  std::string header = concat(framing.cache_magic, std::string(8, '\0'), version);
  store<uint64_t>(&header[8], version.size());
  return header;
}

// The cache is only a short cut, so a file that cannot be read or written is no failure.
template <class Work>
void ignoring_file_errors(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code == Code::kInterrupted) throw;
  }
}

}  // namespace

void Framing::require_plain(Compression compression, const std::string& path) const {
  if (compression == Compression::kNone) return;
  throw Error(Code::kInvalidArgument,
              concat("a ", compression, "-compressed file cannot be read at random; ",
                     "decompress it, or stream it with ", streaming_reader),
              {.path = path});
}

std::string encode_index(const Framing& framing, const ExtentIndex& index) {
  std::string cached = cache_header(framing, index.version);
  cached.append(reinterpret_cast<const char*>(index.offsets.data()), index.offsets.size() * 8);
  const uint32_t crc = crc32c(cached);
  return cached.append(reinterpret_cast<const char*>(&crc), sizeof crc);
}

std::optional<std::vector<uint64_t>> decode_index(const Framing& framing, std::string_view cached,
                                                  std::string_view version, uint64_t file_size) {
  const std::string header = cache_header(framing, version);
  if (!cached.starts_with(header) || cached.size() < header.size() + 8 + 4) return std::nullopt;
  const std::string_view body = cached.substr(0, cached.size() - 4);
  const std::string_view table = body.substr(header.size());
  if (table.size() % 8 != 0 || crc32c(body) != load<uint32_t>(body.data() + body.size())) {
    return std::nullopt;
  }
  std::vector<uint64_t> offsets(table.size() / 8);
  std::memcpy(offsets.data(), table.data(), table.size());
  const auto too_close = [&](uint64_t a, uint64_t b) {
    return b < a || b - a < framing.smallest_extent;
  };
  if (offsets.front() != 0 || offsets.back() != file_size ||
      std::adjacent_find(offsets.begin(), offsets.end(), too_close) != offsets.end()) {
    return std::nullopt;
  }
  return offsets;
}

ExtentIndex index_file(const Framing& framing, const std::string& path,
                       const std::string& cache_path) {
  std::unique_ptr<File> file = open_file(path);
  const std::optional<uint64_t> size = file->size();
  if (!size) {
    throw Error(
        Code::kInvalidArgument,
        concat("a pipe cannot be read at random; stream it with ", framing.streaming_reader),
        {.path = path});
  }
  ExtentIndex index = {.path = path, .version = file->version(), .offsets = {}};
  ignoring_file_errors([&] {
    Input cache(open_file(cache_path));
    const Buffer contents = cache.take(cache.file().size().value_or(0));
    auto cached = decode_index(framing, contents.view(), index.version, *size);
    if (cached) index.offsets = std::move(*cached);
  });
  if (!index.offsets.empty()) return index;

  index.offsets = framing.scan(std::move(file), path);
  index.offsets.shrink_to_fit();
  ignoring_file_errors([&] {
    const std::unique_ptr<Sink> cache = create_file(cache_path, /*atomic=*/true);
    cache->write(encode_index(framing, index));
    cache->commit();
  });
  return index;
}

}  // namespace feedline
