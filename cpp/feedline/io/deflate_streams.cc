#include "feedline/io/deflate_streams.h"

#define ZLIB_CONST
#include <zlib.h>
#if defined(FEEDLINE_ISAL)
#include <isa-l/igzip_lib.h>
#endif

#include <algorithm>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/base/wait.h"

namespace feedline {
namespace {

constexpr size_t kLargestStep = size_t{1} << 20;  // both libraries count in 32 bits

int window_bits(Compression compression) {
  return MAX_WBITS + (compression == Compression::kGzip ? 16 : 0);
}

class ZlibFile final : public File {
 public:
  ZlibFile(Input input, Compression compression)
      : input_(std::move(input)), compression_(compression) {
    if (inflateInit2(&stream_, window_bits(compression)) != Z_OK) throw std::bad_alloc();
    File::limit_buffers(input_.file().buffer_limit());
  }
  ~ZlibFile() override { inflateEnd(&stream_); }

  size_t read(uint64_t /*offset*/, char* to, size_t size) override {
    size = std::min(size, kLargestStep);
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = size;
    while (stream_.avail_out == size) {
      if (damage_) throw Error(*damage_);
      if (!step()) break;
    }
    return size - stream_.avail_out;
  }

  std::optional<uint64_t> size() const override { return std::nullopt; }
  std::string version() const override { return ""; }

 private:
  // False at the end of the last member.
  bool step() {
    if (between_members_) skip_padding(input_);
    const std::string_view compressed = input_.peek(1);
    if (compressed.empty() && between_members_) return false;
    stream_.next_in = reinterpret_cast<const Bytef*>(compressed.data());
    stream_.avail_in = compressed.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input_.advance(compressed.size() - stream_.avail_in);
    between_members_ = status == Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status == Z_BUF_ERROR) {
      damage_.emplace(Code::kDataLoss,
                      concat("the file is cut short: its ", compression_, " stream does not end"));
    } else if (status != Z_OK) {
      damage_ = invalid_stream(compression_,
                               stream_.msg != nullptr ? stream_.msg : "it needs a dictionary");
    }
    return true;
  }

  Input input_;
  Compression compression_;
  z_stream stream_ = {};
  bool between_members_ = true;
  std::optional<Error> damage_;
};

#if defined(FEEDLINE_ISAL)
// ISA-L's state is twice as large as zlib's, which tight limits have no room for.
bool has_room_for_isal(uint64_t buffer_limit) { return buffer_limit >= Input::kWindow; }

// ISA-L inflates about twice as fast as zlib, but it holds back the last bytes ahead of a cut, and
// does not say what is wrong with a stream. So a member that it cannot finish is read again by
// zlib, which has the last word. The input must be able to seek.
class IsalFile final : public File {
 public:
  IsalFile(Input input, Compression compression)
      : input_(std::move(input)), compression_(compression) {
    File::limit_buffers(input_.file().buffer_limit());
  }

  size_t read(uint64_t /*offset*/, char* to, size_t size) override {
    size = std::min(size, kLargestStep);
    while (!zlib_) {
      if (!inside_member_ && !begin_member()) return 0;
      const std::optional<size_t> count = inside_member_ ? step(to, size) : std::nullopt;
      if (count > 0) return *count;
      if (!count) hand_over();
    }
    // What has been given out already is passed over.
    while (member_bytes_ > 0) {
      const size_t count = zlib_->read(0, to, std::min<uint64_t>(size, member_bytes_));
      if (count == 0) return 0;
      member_bytes_ -= count;
      Interrupt::check();
    }
    return zlib_->read(0, to, size);
  }

  std::optional<uint64_t> size() const override { return std::nullopt; }
  std::string version() const override { return ""; }

 private:
  // False at the end of the file. It sets `inside_member_` only if the header is sound.
  bool begin_member() {
    constexpr size_t kUsualHeader = 1024;  // ISA-L 2.30 cannot take a header in parts
    skip_padding(input_);
    member_start_ = input_.offset();
    member_bytes_ = 0;
    const std::string_view start = input_.peek(kUsualHeader);
    if (start.empty()) return false;
    isal_inflate_init(state_.get());
    offer(start);
    if (compression_ == Compression::kGzip) {
      isal_gzip_header header;
      isal_gzip_header_init(&header);
      const bool has_reserved_flags = start.size() > 3 && (start[3] & 0xe0) != 0;
      inside_member_ =
          !has_reserved_flags && isal_read_gzip_header(state_.get(), &header) == ISAL_DECOMP_OK;
      state_->crc_flag = ISAL_GZIP_NO_HDR_VER;
    } else {
      inside_member_ = sniff_compression(start) == Compression::kZlib;
      state_->crc_flag = ISAL_ZLIB;
    }
    input_.advance(start.size() - state_->avail_in);
    return true;
  }

  // The number of bytes that came out, or nothing if zlib must take over.
  std::optional<size_t> step(char* to, size_t size) {
    const std::string_view compressed = input_.peek(1);
    offer(compressed);
    state_->next_out = reinterpret_cast<uint8_t*>(to);
    state_->avail_out = size;
    if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) return std::nullopt;
    input_.advance(compressed.size() - state_->avail_in);
    const size_t count = size - state_->avail_out;
    inside_member_ = state_->block_state != ISAL_BLOCK_FINISH;
    if (inside_member_ && compressed.empty() && count == 0) return std::nullopt;
    // It may have read some bytes past the member.
    if (!inside_member_) input_.seek(input_.offset() - state_->read_in_length / 8);
    member_bytes_ += count;
    return count;
  }

  void offer(std::string_view compressed) {
    state_->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(compressed.data()));
    state_->avail_in = compressed.size();
  }

  void hand_over() {
    state_.reset();
    input_.seek(member_start_);
    zlib_.emplace(std::move(input_), compression_);
  }

  Input input_;
  const Compression compression_;
  std::unique_ptr<inflate_state> state_ = std::make_unique_for_overwrite<inflate_state>();
  bool inside_member_ = false;
  uint64_t member_start_ = 0;  // in the input
  uint64_t member_bytes_ = 0;  // that it has given
  std::optional<ZlibFile> zlib_;
};
#endif

class DeflatedSink final : public Sink {
 public:
  DeflatedSink(std::unique_ptr<Sink> sink, Compression compression) : sink_(std::move(sink)) {
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(compression), 8,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~DeflatedSink() override { deflateEnd(&stream_); }

  void write(std::string_view bytes) override {
    for (size_t at = 0; at < bytes.size(); at += kLargestStep) {
      run(bytes.substr(at, kLargestStep), Z_NO_FLUSH);
    }
  }
  void flush() override {
    run({}, Z_SYNC_FLUSH);
    sink_->flush();
  }
  void commit() override {
    run({}, Z_FINISH);
    sink_->commit();
  }

 private:
  void run(std::string_view bytes, int mode) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
      stream_.avail_out = output_.size();
      deflate(&stream_, mode);
      sink_->write({output_.data(), output_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

  std::unique_ptr<Sink> sink_;
  z_stream stream_ = {};
  std::vector<char> output_ = std::vector<char>(size_t{64} << 10);
};

}  // namespace

std::unique_ptr<File> deflate_file(Input compressed, Compression compression) {
#if defined(FEEDLINE_ISAL)
  const File& file = compressed.file();
  if (file.size() && has_room_for_isal(file.buffer_limit()))
    return std::make_unique<IsalFile>(std::move(compressed), compression);
#endif
  return std::make_unique<ZlibFile>(std::move(compressed), compression);
}

uint64_t inflater_bytes([[maybe_unused]] uint64_t buffer_limit) {
#if defined(FEEDLINE_ISAL)
  if (has_room_for_isal(buffer_limit)) return sizeof(inflate_state);
#endif
  constexpr uint64_t kZlibState = 48 << 10;
  return kZlibState;
}

std::unique_ptr<Sink> deflate_sink(std::unique_ptr<Sink> sink, Compression compression) {
  return std::make_unique<DeflatedSink>(std::move(sink), compression);
}

}  // namespace feedline
