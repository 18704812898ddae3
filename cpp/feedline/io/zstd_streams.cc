#include "feedline/io/zstd_streams.h"

#define ZSTD_STATIC_LINKING_ONLY  // for `ZSTD_customMem`, which shared builds export too
#include <zstd.h>
#include <zstd_errors.h>

#include <cstdlib>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/io/compression.h"
#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

constexpr int kLongestWindowLog = 31;

// A decoder's blocks come from malloc, whose pages take no memory until they are filled. Each is
// preceded by its size.
constexpr size_t kSizePrefix = alignof(std::max_align_t);

void* allocate_for_zstd(void* /*memory*/, size_t size) {
  auto* start = static_cast<char*>(std::malloc(kSizePrefix + size));
  if (start == nullptr) return nullptr;
  store(start, size);
  return start + kSizePrefix;
}

void free_for_zstd(void* memory, void* block) {
  if (block == nullptr) return;
  char* start = static_cast<char*>(block) - kSizePrefix;
  if (*static_cast<Memory*>(memory) == Memory::kScarce) drop_pages(block, load<size_t>(start));
  std::free(start);
}

class ZstdFile final : public File {
 public:
  explicit ZstdFile(Input input) : input_(std::move(input)) {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLongestWindowLog);
    File::limit_buffers(input_.file().buffer_limit());
  }

  size_t read(uint64_t /*offset*/, char* to, size_t size) override {
    ZSTD_outBuffer output = {to, size, 0};
    while (output.pos == 0) {
      if (damage_) throw Error(*damage_);
      if (!step(output)) break;
    }
    const uint64_t allocated = ZSTD_sizeof_DCtx(context_.get());
    memory_ = input_.file().report_window({allocated, std::min(allocated, longest_frame_)});
    return output.pos;
  }

  std::optional<uint64_t> size() const override { return std::nullopt; }
  std::string version() const override { return ""; }

 private:
  // False at the end of the last frame.
  //
  // A call that fails does not tell what it had decoded before. So a call either drains what is
  // left of the last block, or is given the input for just one more.
  bool step(ZSTD_outBuffer& output) {
    if (wanted_ == 0) skip_padding(input_);
    const std::string_view compressed = draining_ ? std::string_view() : input_.peek(1);
    if (compressed.empty() && wanted_ == 0) return false;
    const size_t most = wanted_ > kBlockHeaderBytes ? wanted_ - kBlockHeaderBytes : 1;
    ZSTD_inBuffer input = {compressed.data(), std::min(compressed.size(), most), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(result) != 0) {
      damage_ = invalid_stream(Compression::kZstd, ZSTD_getErrorName(result));
      return true;
    }
    if (compressed.empty() && !draining_ && output.pos == 0) {
      damage_.emplace(Code::kDataLoss, "the file is cut short: its zstd stream does not end");
    }
    input_.advance(input.pos);
    frame_bytes_ = (wanted_ == 0 ? 0 : frame_bytes_) + output.pos;
    longest_frame_ = std::max(longest_frame_, frame_bytes_);
    wanted_ = result;
    draining_ = wanted_ != 0 && output.pos == output.size;
    return true;
  }

  static constexpr size_t kBlockHeaderBytes = 3;

  Input input_;
  Memory memory_ = Memory::kAmple;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{
      ZSTD_createDCtx_advanced({allocate_for_zstd, free_for_zstd, &memory_}), ZSTD_freeDCtx};
  size_t wanted_ = 0;         // the rest of the block and the next one's header; 0 between frames
  uint64_t frame_bytes_ = 0;  // decoded so far; each frame fills the window from its start
  uint64_t longest_frame_ = 0;
  bool draining_ = false;
  std::optional<Error> damage_;
};

class ZstdSink final : public Sink {
 public:
  explicit ZstdSink(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::string_view bytes) override { run(bytes, ZSTD_e_continue); }
  void flush() override {
    run({}, ZSTD_e_flush);
    sink_->flush();
  }
  void commit() override {
    run({}, ZSTD_e_end);
    sink_->commit();
  }

 private:
  void run(std::string_view bytes, ZSTD_EndDirective mode) {
    ZSTD_inBuffer input = {bytes.data(), bytes.size(), 0};
    size_t unflushed = 0;
    do {
      ZSTD_outBuffer output = {output_.data(), output_.size(), 0};
      unflushed = ZSTD_compressStream2(context_.get(), &output, &input, mode);
      if (ZSTD_isError(unflushed) != 0) throw std::bad_alloc();  // nothing else can fail here
      sink_->write({output_.data(), output.pos});
    } while (mode == ZSTD_e_continue ? input.pos < input.size : unflushed != 0);
  }

  std::unique_ptr<Sink> sink_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<char> output_ = std::vector<char>(ZSTD_CStreamOutSize());
};

}  // namespace

bool starts_with_zstd_frame(std::string_view start) {
  if (start.size() < kZstdMagicBytes) return false;
  const auto magic = load<uint32_t>(start.data());
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

std::unique_ptr<File> zstd_file(Input compressed) {
  return std::make_unique<ZstdFile>(std::move(compressed));
}

std::unique_ptr<Sink> zstd_sink(std::unique_ptr<Sink> sink) {
  return std::make_unique<ZstdSink>(std::move(sink));
}

}  // namespace feedline
