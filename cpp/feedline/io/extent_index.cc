#include "feedline/io/extent_index.h"

#include <algorithm>

#include "feedline/base/error.h"
#include "feedline/io/crc32c.h"
#include "feedline/io/file_lock.h"
#include "feedline/io/input.h"
#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

std::string cache_header(const Framing& framing, std::string_view version) {
  std::string header = concat(framing.cache_magic, std::string(8, '\0'), version);
  store<uint64_t>(&header[8], version.size());
  return header;
}

// The length of the header, or 0 if it is not for this framing and version. Version 0.1 put the
// inode's number and a dash in front of a local file's version.
size_t header_size(const Framing& framing, std::string_view cached, std::string_view version) {
  constexpr size_t kFixed = 16;
  if (cached.size() < kFixed || !cached.starts_with(framing.cache_magic)) return 0;
  const auto length = load<uint64_t>(cached.data() + 8);
  const std::string_view saved = cached.substr(kFixed, length);
  const size_t digits = std::min(saved.find_first_not_of("0123456789"), saved.size());
  const bool has_inode = digits > 0 && saved.substr(digits) == concat("-", version);
  return saved.size() == length && (saved == version || has_inode) ? kFixed + length : 0;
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

// Returns whether the cache had the offsets for `index`.
bool load_offsets(const Framing& framing, const std::string& cache_path, uint64_t file_size,
                  ExtentIndex& index) {
  ignoring_file_errors([&] {
    Input cache(open_file(cache_path));
    const Buffer contents = cache.take(cache.file().size().value_or(0));
    auto cached = decode_index(framing, contents.view(), index.version, file_size);
    if (cached) index.offsets = std::move(*cached);
  });
  return !index.offsets.empty();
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
  const size_t header = header_size(framing, cached, version);
  if (header == 0 || cached.size() < header + 8 + 4) return std::nullopt;
  const std::string_view body = cached.substr(0, cached.size() - 4);
  const std::string_view table = body.substr(header);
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
                       const std::string& cache_path, const StorePtr& store) {
  std::unique_ptr<File> file = open_file(path, store);
  const std::optional<uint64_t> size = file->size();
  if (!size) {
    throw Error(
        Code::kInvalidArgument,
        concat("a pipe cannot be read at random; stream it with ", framing.streaming_reader),
        {.path = path});
  }
  ExtentIndex index = {.path = path, .version = file->version(), .offsets = {}, .store = store};
  if (load_offsets(framing, cache_path, *size, index)) return index;
  const FileLock lock(cache_path + ".lock");
  if (load_offsets(framing, cache_path, *size, index)) return index;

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
