#include "feedline/io/file_kind.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "feedline/base/text.h"
#include "feedline/io/crc32c.h"
#include "feedline/io/text_kind.h"
#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view magic;
  FileKind kind;
  size_t offset = 0;
};

constexpr std::string_view kDecompress = "decompress it first";
constexpr FileKind kZip = {"zip", "a zip archive"};
constexpr FileKind kArrow = {"arrow", "an Arrow file", "read it with read_parquet"};
constexpr FileKind kPickle = {"pickle", "a Python pickle", "load it, and give that to from_rows"};
constexpr FileKind kJpeg = {"image", "a JPEG image"};
constexpr FileKind kLlmC = {"tokens", "llm.c's tokens", "read it with TokenArray"};

constexpr std::array kSignatures = {
    Signature{"version https://git-lfs",
              {"lfs", "a Git LFS pointer", "run `git lfs pull` to fetch the data"}},
    Signature{"PK\x03\x04", kZip},
    Signature{"PK\x05\x06", kZip},
    Signature{"ustar\0"sv, {"tar", "a tar archive", "read it with read_webdataset"}, 257},
    Signature{"ustar  \0"sv, {"tar", "a tar archive", "read it with read_webdataset"}, 257},
    Signature{"PAR1", {"parquet", "a Parquet file", "read it with read_parquet"}},
    Signature{"ARROW1\0\0"sv, kArrow},
    Signature{"\x89HDF", {"hdf5", "an HDF5 file", "give its data sets to from_rows, through h5py"}},
    Signature{
        "\x93NUMPY",
        {"npy", "a NumPy array file", "read it with TokenArray, or numpy.load and from_rows"}},
    Signature{"MMIDIDX\0\0"sv,
              {"tokens", "an index of Megatron or fairseq", "read it with TokenArray"}},
    Signature{"LITPKDS", {"tokens", "lit-gpt's tokens", "read it with TokenArray"}},
    Signature{"\x80\x04\x95", kPickle},
    Signature{"\x80\x05\x95", kPickle},
    Signature{"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46",
              {"pickle", "a file of torch.save", "load it, and give that to from_rows"}},
    Signature{"SQLite format 3\0"sv, {"sqlite", "an SQLite database"}},
    Signature{"Obj\x01\x04\x14"
              "avro",
              {"avro", "an Avro file"}},
    Signature{"Obj\x01\x04\x16"
              "avro",
              {"avro", "an Avro file"}},
    Signature{"\xff\xd8\xff\xe0\0\x10JFIF"sv, kJpeg},
    Signature{"\x88\xd8\x34\x01\x01\0\0\0"sv, kLlmC},
    Signature{"\xa1\xd9\x34\x01\x07\0\0\0"sv, kLlmC},
    Signature{"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
              {"array_record", "an ArrayRecord or Riegeli file",
               "give an ArrayRecordDataSource to from_rows, or its folder to read_tfds"}},
    Signature{"\x89PNG", {"image", "a PNG image"}},
    Signature{"\x1f\x8b\x08", {"gzip", "gzip"}},
    Signature{"\x28\xb5\x2f\xfd", {"zstd", "zstd"}},
    Signature{"\xfd\x37zXZ\0"sv, {"xz", "an xz file", kDecompress}},
    Signature{"1AY&SY", {"bzip2", "a bzip2 file", kDecompress}, 4},
    Signature{"\x04\x22\x4d\x18", {"lz4", "an LZ4 file", kDecompress}},
    Signature{"\xff\x06\0\0sNaPpY"sv, {"snappy", "a snappy file", kDecompress}},
};

constexpr FileKind kSound = {
    "sound", "a sound file",
    "decode it with ops.DecodeAudio, or give its folder to `feedline pack`"};
constexpr FileKind kVideo = {
    "video", "a video or sound file",
    "decode it with ops.DecodeVideo or ops.DecodeAudio, or give its folder to `feedline pack`"};

// Too short to rule other files out, so they only explain why one could not be read.
constexpr std::array kMediaSignatures = {
    Signature{"WAVE", kSound, 8},     Signature{"AIFF", kSound, 8},
    Signature{"fLaC", kSound},        Signature{"OggS\0"sv, kSound},
    Signature{"ID3\x03", kSound},     Signature{"ID3\x04", kSound},
    Signature{"NIST_1A\n", kSound},   Signature{"ftyp", kVideo, 4},
    Signature{"AVI LIST", kVideo, 8}, Signature{"\x1a\x45\xdf\xa3", kVideo},
};

const FileKind* first_match(std::span<const Signature> signatures, std::string_view start) {
  for (const auto& [magic, kind, offset] : signatures) {
    if (start.size() > offset && start.substr(offset).starts_with(magic)) return &kind;
  }
  return nullptr;
}

constexpr FileKind kTFRecords = {"tfrecord", "TFRecords", "read it with read_tfrecords"};
constexpr FileKind kUtf16 = {"utf16", "UTF-16 text", "save it as UTF-8"};
constexpr FileKind kSafetensors = {
    "safetensors", "a safetensors file",
    "load it with safetensors.numpy.load_file, and give its arrays to from_rows"};
constexpr FileKind kHadoopSnappy = {
    "snappy", "Hadoop's snappy framing",
    "decompress it first, or have it written with gzip, zstd or no compression"};

// A TFRecord begins with its length and the checksum of that.
bool is_tfrecord(std::string_view start) {
  return start.size() >= 12 && masked_crc32c(start.substr(0, 8)) == load<uint32_t>(&start[8]);
}

// A stream begins with a marker and the size of its schema, which is a multiple of 8.
bool is_arrow_stream(std::string_view start) {
  if (start.size() < 8 || !start.starts_with("\xff\xff\xff\xff")) return false;
  const auto schema_bytes = load<int32_t>(&start[4]);
  return schema_bytes > 0 && schema_bytes % 8 == 0;
}

// Before Arrow 0.15 there was no marker. The schema begins as in today's streams.
bool is_old_arrow_stream(std::string_view start) {
  return start.size() >= 12 && load<uint32_t>(start.data()) % 8 == 4 &&
         start.substr(4).starts_with("\x10\0\0\0\0\0\x0a\0"sv);
}

// The size of a JSON object, and then that.
bool is_safetensors(std::string_view start) {
  return start.size() >= 10 && load<uint64_t>(start.data()) < 100'000'000 &&
         (start.substr(8, 2) == "{\"" || start.substr(8, 2) == "{}");
}

// A block is its plain size and then the size of a chunk, both big-endian. The chunk begins with
// its own plain size, as a varint.
bool is_hadoop_snappy(std::string_view start) {
  if (start.size() < 13) return false;
  const uint64_t block = __builtin_bswap32(load<uint32_t>(&start[0]));
  const uint64_t packed = __builtin_bswap32(load<uint32_t>(&start[4]));
  uint64_t plain = 0;
  for (size_t i = 0; i < 5; ++i) {
    plain |= static_cast<uint64_t>(start[8 + i] & 0x7f) << 7 * i;
    if ((start[8 + i] & 0x80) == 0) break;
  }
  // Only a long record is cut into several chunks. A longer one still is more likely damage.
  const bool fills_chunk = plain == block || (plain >= 1024 && plain < block && block < 1 << 24);
  // Snappy can neither shrink data nor let it grow by more than this.
  return plain > 0 && fills_chunk && packed > plain / 32 && packed <= 32 + plain + plain / 6;
}

}  // namespace

std::string to_string(const FileKind& kind) {
  return concat(kind.description, kind.advice.empty() ? "" : "; ", kind.advice);
}

bool looks_like_text(std::string_view start) {
  const auto is_control = [](uint8_t byte) { return byte < 0x20 && (byte < '\t' || byte > '\r'); };
  return std::ranges::none_of(start.substr(0, 256), is_control);
}

const FileKind* kind_by_signature(std::string_view start) {
  if (is_tfrecord(start)) return &kTFRecords;
  if (is_safetensors(start)) return &kSafetensors;
  // Arrow's writers put the root of the schema's table there.
  if (is_arrow_stream(start) && start.substr(8).starts_with("\x10\0\0\0"sv)) return &kArrow;
  if (is_old_arrow_stream(start)) return &kArrow;
  return first_match(kSignatures, start);
}

const FileKind* foreign_kind(std::string_view start) {
  if (const FileKind* kind = kind_by_signature(start)) return kind;
  if (start.starts_with("\xff\xd8\xff")) return &kJpeg;
  if (is_arrow_stream(start)) return &kArrow;
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return &kUtf16;
  if (is_hadoop_snappy(start)) return &kHadoopSnappy;
  if (start.size() >= 4 && looks_like_text(start) && !start.starts_with("NIST_1A\n"))
    return &kind_of_text(start);
  return first_match(kMediaSignatures, start);
}

}  // namespace feedline
