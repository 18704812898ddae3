#include "feedline/codecs/sound/sndfile.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <mutex>

namespace feedline::sound {

// The little of its C interface that is used. It has not changed since version 1.0.
struct Sndfile::Library {
  struct Facts {
    int64_t frames;
    int rate, channels, format, sections, seekable;
  };
  struct Callbacks {
    int64_t (*size)(void* cursor);
    int64_t (*seek)(int64_t offset, int whence, void* cursor);
    int64_t (*read)(void* to, int64_t count, void* cursor);
    int64_t (*write)(const void* from, int64_t count, void* cursor);
    int64_t (*tell)(void* cursor);
  };
  static constexpr int kForReading = 0x10;

  void* (*open_virtual)(Callbacks*, int mode, Facts*, void* cursor);
  int64_t (*readf_float)(void* handle, float* to, int64_t frames);
  int64_t (*seek)(void* handle, int64_t frame, int whence);
  int (*error)(void* handle);
  const char* (*strerror)(void* handle);
  int (*close)(void* handle);
};

namespace {

// Opening writes to the library's globals. A child of `fork` must not inherit the lock held.
std::mutex opening;
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { opening.lock(); }, [] { opening.unlock(); }, [] { opening.unlock(); });

template <class Function>
bool find_function(void* module, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(module, name));
  return function != nullptr;
}

bool find_functions(void* module, Sndfile::Library& library) {
  return find_function(module, "sf_open_virtual", library.open_virtual) &&
         find_function(module, "sf_readf_float", library.readf_float) &&
         find_function(module, "sf_seek", library.seek) &&
         find_function(module, "sf_error", library.error) &&
         find_function(module, "sf_strerror", library.strerror) &&
         find_function(module, "sf_close", library.close);
}

const Sndfile::Library& loaded_library(const FindSndfile& find, std::string_view format) {
  static Sndfile::Library library;
  static std::atomic<bool> is_loaded = false;
  if (is_loaded) return library;
  for (const std::string& name : find()) {
    void* module = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (module == nullptr) continue;
    const std::lock_guard lock(opening);
    if (is_loaded || find_functions(module, library)) {
      is_loaded = true;
      return library;
    }
  }
  Error error(Code::kFailedPrecondition,
              concat("this ", format, " file needs libsndfile: pip install 'feedline[audio]'"));
  error.of_machine = true;
  throw Error(error);
}

Sndfile::Cursor& cursor_at(void* cursor) { return *static_cast<Sndfile::Cursor*>(cursor); }

int64_t mended_size(void* cursor) {
  const MendedFile& file = cursor_at(cursor).file;
  return static_cast<int64_t>(file.head.size() + file.body.size() + file.zeros);
}

int64_t mended_position(void* cursor) { return cursor_at(cursor).position; }

int64_t seek_mended(int64_t offset, int whence, void* cursor) {
  int64_t target = whence == SEEK_END ? mended_size(cursor) : 0;
  if (whence == SEEK_CUR) target = mended_position(cursor);
  if (__builtin_add_overflow(target, offset, &target) || target < 0) return -1;
  return cursor_at(cursor).position = target;
}

int64_t read_mended(void* to, int64_t count, void* cursor) {
  auto& [file, position] = cursor_at(cursor);
  count = std::max<int64_t>(std::min(count, mended_size(cursor) - position), 0);
  auto* out = static_cast<char*>(to);
  size_t skipped = position;
  size_t done = 0;
  for (const std::string_view part : {std::string_view(file.head), file.body}) {
    if (skipped < part.size()) done += part.copy(out + done, count - done, skipped);
    skipped -= std::min(skipped, part.size());
  }
  std::fill(out + done, out + count, 0);
  position += count;
  return count;
}

}  // namespace

Sndfile::Sndfile(const FindSndfile& find, std::string_view format, const MendedFile& file)
    : library_(loaded_library(find, format)), cursor_{file} {
  Library::Callbacks callbacks = {mended_size, seek_mended, read_mended, nullptr, mended_position};
  Library::Facts facts = {};
  const std::lock_guard lock(opening);
  handle_ = library_.open_virtual(&callbacks, Library::kForReading, &facts, &cursor_);
  if (handle_ == nullptr)
    fail(Code::kDataLoss, "libsndfile cannot open the ", format,
         " file: ", library_.strerror(nullptr));
  info_ = {format, facts.rate, facts.channels, facts.frames};
}

Sndfile::~Sndfile() { library_.close(handle_); }

void Sndfile::read_into(float* samples, int64_t length) {
  const int64_t got = library_.readf_float(handle_, samples, length);
  if (library_.error(handle_) != 0) fail_as_damaged(info_.format, library_.strerror(handle_));
  next_sample_ += got;
  if (got != length)
    fail_as_damaged(info_.format, "decoding stops after ", next_sample_, " samples");
}

// The array grows with what has been decoded, from a size that the file's own bytes make likely.
Array Sndfile::read(Range range, bool seeks) {
  constexpr int64_t kLikelySamplesPerByte = 16;
  const auto bytes = static_cast<int64_t>(cursor_.file.head.size() + cursor_.file.body.size());
  int64_t capacity = std::min(range.size(), kLikelySamplesPerByte * bytes / info_.channels + 1);
  Array samples(DType::kFloat32, {capacity, info_.channels});
  if (capacity == 0) return samples;

  if (seeks && range.begin > 0) {
    next_sample_ = library_.seek(handle_, range.begin, SEEK_SET);
    if (next_sample_ != range.begin) fail_as_damaged(info_.format, "it lacks sample ", range.begin);
  }
  if (next_sample_ < range.begin) {
    constexpr int64_t kPassedAtOnce = 4096;
    const Array passed(DType::kFloat32, {kPassedAtOnce, info_.channels});
    while (next_sample_ < range.begin)
      read_into(passed.data<float>(), std::min(kPassedAtOnce, range.begin - next_sample_));
  }
  read_into(samples.data<float>(), capacity);
  while (capacity < range.size()) {
    const int64_t filled = std::exchange(capacity, std::min(2 * capacity, range.size()));
    Array larger(DType::kFloat32, {capacity, info_.channels});
    std::memcpy(larger.data(), samples.data(), samples.nbytes());
    samples = std::move(larger);
    read_into(samples.data<float>() + filled * info_.channels, capacity - filled);
  }
  return samples;
}

}  // namespace feedline::sound
