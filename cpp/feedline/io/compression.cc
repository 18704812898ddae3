#include "feedline/io/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/base/wait.h"
#include "feedline/io/input.h"
#include "feedline/io/zstd_streams.h"

namespace feedline {
namespace {

constexpr size_t kLargestStep = size_t{1} << 20;  // zlib counts in 32 bits

int window_bits(Compression compression) {
  return MAX_WBITS + (compression == Compression::kGzip ? 16 : 0);
}

class InflatedFile final : public File {
 public:
  InflatedFile(Input input, Compression compression)
      : input_(std::move(input)), compression_(compression) {
    if (inflateInit2(&stream_, window_bits(compression)) != Z_OK) throw std::bad_alloc();
    File::limit_buffers(input_.file().buffer_limit());
  }
  ~InflatedFile() override { inflateEnd(&stream_); }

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
      damage_.emplace(Code::kDataLoss,
                      concat("the file is damaged: its ", compression_, " stream is invalid (",
                             stream_.msg != nullptr ? stream_.msg : "it needs a dictionary", ")"));
    }
    return true;
  }

  Input input_;
  Compression compression_;
  z_stream stream_ = {};
  bool between_members_ = true;
  std::optional<Error> damage_;
};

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

std::string to_string(Compression compression) {
  constexpr std::array kNames = {"none", "gzip", "zlib", "zstd"};
  return kNames[static_cast<size_t>(compression)];
}

Compression sniff_compression(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Compression::kGzip;
  if (starts_with_zstd_frame(start)) return Compression::kZstd;
  if (start.size() < 2) return Compression::kNone;
  const unsigned header = static_cast<uint8_t>(start[0]) << 8 | static_cast<uint8_t>(start[1]);
  // Deflate, a window of at most 32 KiB, no preset dictionary, and the header's check bits.
  return (header & 0x8f20) == 0x0800 && header % 31 == 0 ? Compression::kZlib : Compression::kNone;
}

std::unique_ptr<File> inflated(Input compressed, Compression compression) {
  if (compression == Compression::kZstd) return zstd_file(std::move(compressed));
  return std::make_unique<InflatedFile>(std::move(compressed), compression);
}

Compression inflate_by_content(Input& input) {
  const Compression found = sniff_compression(input.peek(kZstdMagicBytes));
  if (found == Compression::kNone || found == Compression::kZlib) return Compression::kNone;
  input = Input(inflated(std::move(input), found));
  return found;
}

std::unique_ptr<Sink> deflated(std::unique_ptr<Sink> sink, Compression compression) {
  if (compression == Compression::kNone) return sink;
  if (compression == Compression::kZstd) return zstd_sink(std::move(sink));
  return std::make_unique<DeflatedSink>(std::move(sink), compression);
}

}  // namespace feedline
