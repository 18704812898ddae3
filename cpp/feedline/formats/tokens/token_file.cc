#include "feedline/formats/tokens/token_file.h"

#include <bit>

#include "feedline/formats/npy.h"
#include "feedline/io/file_kind.h"

namespace feedline::tokens {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMegatronMagic = "MMIDIDX\0\0"sv;
constexpr uint64_t kMegatronHeaderBytes = 34;
constexpr uint64_t kFairseqHeaderBytes = 26;
constexpr std::string_view kLitGptMagic = "LITPKDS";
constexpr uint64_t kLitGptHeaderBytes = 24;
constexpr size_t kLlmCHeaderBytes = 1024;
constexpr uint32_t kLlmCMagic16 = 20240520;
constexpr uint32_t kLlmCMagic32 = 20240801;
constexpr uint32_t kLlmCEvaluationMagic = 20240522;

// An open file, with enough of its start for any header.
struct Opened {
  Opened(const std::string& path, const StorePtr& store) : file(open_file(path, store)) {
    if (!file->size()) reject("a pipe cannot be read at random");
    stamp = {path, file->version(), *file->size(), store};
    start.resize(file->read_fully(0, start.data(), start.size()));
  }

  template <class T>
  T number_at(uint64_t offset) const {
    T value = 0;
    if (file->read_fully(offset, reinterpret_cast<char*>(&value), sizeof value) < sizeof value) {
      fail(Code::kDataLoss, "the file is cut short");
    }
    return value;
  }

  std::unique_ptr<File> file;
  FileStamp stamp;
  std::string start = std::string(kLargestNpyHeader, '\0');
};

template <class Work>
auto in_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.locate({.path = path});
    throw;
  }
}

void require_size(const FileStamp& stamp, uint64_t needed, std::string_view source) {
  if (stamp.size == needed) return;
  fail(Code::kDataLoss, "the file ", stamp.size < needed ? "is cut short" : "is too long",
       ": it has ", stamp.size, " bytes, but ", source, " says ", needed);
}

// Megatron, fairseq and lit-gpt share these codes.
DType dtype_of_code(uint8_t code) {
  // clang-format off
  switch (code) {
    case 1: return DType::kUint8;
    case 2: return DType::kInt8;
    case 3: return DType::kInt16;
    case 4: return DType::kInt32;
    case 5: return DType::kInt64;
    case 8: return DType::kUint16;
    case 9: return DType::kUint32;
    case 10: return DType::kUint64;
    default: reject("the header has the dtype code ", int{code}, ", which is no type of integers");
  }
  // clang-format on
}

struct MegatronHeader {
  SequenceIndex index;
  DType dtype;
  uint64_t data_bytes;  // where the last sequence ends
};

// A Megatron index may have been cut to just this size, but then no first offset of 0 lies there.
bool is_fairseq_index(const Opened& opened, uint64_t count) {
  const uint64_t entries = opened.stamp.size - kFairseqHeaderBytes;
  return entries % 12 == 0 && entries / 12 == count &&
         (count == 0 || opened.number_at<uint64_t>(kFairseqHeaderBytes + 4 * count) == 0);
}

MegatronHeader read_megatron_header(const Opened& opened) {
  const std::string& start = opened.start;
  if (!start.starts_with(kMegatronMagic)) reject("this is not an index of Megatron or fairseq");
  if (start.size() < kFairseqHeaderBytes) fail(Code::kDataLoss, "the file is cut short");
  if (const auto version = load<uint64_t>(&start[9]); version != 1) {
    reject("the index has version ", version, ", and only version 1 is known");
  }
  const DType dtype = dtype_of_code(start[17]);
  const auto count = load<uint64_t>(&start[18]);
  const SequenceIndex index = {
      opened.stamp, count,
      is_fairseq_index(opened, count) ? kFairseqHeaderBytes : kMegatronHeaderBytes};
  if (opened.stamp.size < index.header_bytes ||
      count > (opened.stamp.size - index.header_bytes) / 12) {
    fail(Code::kDataLoss, "the file is cut short: it cannot hold its ", index.count, " sequences");
  }
  if (index.count == 0) return {index, dtype, 0};
  const auto offset = opened.number_at<uint64_t>(index.offset_at(index.count - 1));
  const uint64_t length = opened.number_at<uint32_t>(index.length_at(index.count - 1));
  return {index, dtype, offset + length * item_size(dtype)};
}

TokenFile llm_c_file(const Opened& data, DType dtype) {
  const uint64_t count = load<uint32_t>(&data.start[8]);
  require_size(data.stamp, kLlmCHeaderBytes + count * item_size(dtype), "its header");
  return {data.stamp, dtype, kLlmCHeaderBytes};
}

TokenFile lit_gpt_file(const Opened& data) {
  if (const auto version = data.number_at<uint64_t>(7); version != 1) {
    reject("this file of lit-gpt has version ", version, ", and only version 1 is known");
  }
  const DType dtype = dtype_of_code(data.number_at<uint8_t>(15));
  const auto count = data.number_at<uint64_t>(16);
  require_size(data.stamp, kLitGptHeaderBytes + count * item_size(dtype), "its header");
  return {data.stamp, dtype, kLitGptHeaderBytes};
}

TokenFile npy_file(const Opened& data) {
  const NpyHeader header = NpyHeader::parse(data.start);
  header.check_file_size(data.stamp.size);
  if (!is_integer(header.dtype))
    reject("the file holds ", header.dtype, ", but tokens are integers");
  if (header.big_endian || (header.fortran_order && header.shape.rank() > 1)) {
    reject("the array is big-endian or in Fortran order; save it little-endian, in C order");
  }
  return {data.stamp, header.dtype, header.data_offset};
}

// Wider tokens soon have a byte that UTF-8 text has not. Tokens of one byte may well be text.
bool is_text_file(const Opened& data, DType dtype) {
  const std::string& path = data.stamp.path;
  if (path.ends_with(".json") || path.ends_with(".jsonl")) return looks_like_text(data.start);
  constexpr size_t kFewestToTell = 16;
  if (item_size(dtype) == 1 || data.start.size() < kFewestToTell) return false;
  size_t owed = 0;  // the bytes that must yet follow in this character
  for (const uint8_t byte : data.start) {
    const int ones = std::countl_one(byte);
    if ((ones == 1) != (owed > 0) || ones > 4) return false;
    owed = ones > 1 ? ones - 1 : owed - ones;
  }
  return looks_like_text(data.start);
}

// Both begin with the number of their samples, and then the offset of each and of their own end.
bool is_streaming_chunk(const Opened& data) {
  if (data.start.size() < 12) return false;
  const uint64_t count = load<uint32_t>(&data.start[0]);
  const uint64_t first = load<uint32_t>(&data.start[4]);
  const uint64_t second = load<uint32_t>(&data.start[8]);
  return count > 0 && first >= 4 * (count + 2) && first < second && second <= data.stamp.size &&
         data.number_at<uint32_t>(4 * (count + 1)) == data.stamp.size;
}

TokenFile bare_file(const Opened& data, std::optional<DType> dtype) {
  const bool may_guess = !dtype || is_text_file(data, *dtype);
  const FileKind* kind = may_guess ? foreign_kind(data.start) : kind_by_signature(data.start);
  if (kind != nullptr && (kind->id == "gzip" || kind->id == "zstd")) {
    reject("a ", kind->id, "-compressed file cannot be read at random; decompress it");
  }
  if (kind != nullptr && kind->id != "tokens") {
    reject("this is not a file of tokens: it looks like ", *kind);
  }
  if (data.start.starts_with(kMegatronMagic)) {
    reject("this is a Megatron index; its name must end in .idx, and that of its tokens in .bin");
  }
  if (is_streaming_chunk(data)) {
    reject(
        "this is not a file of tokens: it looks like a chunk of litdata, or a shard of Mosaic's "
        "streaming; give their StreamingDataset to from_rows");
  }
  if (!dtype) {
    reject("the file has no header, and no Megatron index beside it, to tell the type of its ",
           "tokens; pass dtype='uint16' or dtype='uint32', as they were written");
  }
  if (data.stamp.size % item_size(*dtype) != 0) {
    fail(Code::kDataLoss, data.stamp.size, " bytes are no whole number of ", *dtype,
         " tokens: the file is cut short, or has another dtype");
  }
  return {data.stamp, *dtype};
}

TokenFile lone_file(const Opened& data, std::optional<DType> dtype) {
  if (data.start.starts_with(kNpyMagic)) return npy_file(data);
  if (data.start.starts_with(kLitGptMagic)) return lit_gpt_file(data);
  if (data.start.size() >= 12) {
    const auto magic = load<uint32_t>(&data.start[0]);
    const auto version = load<uint32_t>(&data.start[4]);
    if (magic == kLlmCMagic16 && version == 1) return llm_c_file(data, DType::kUint16);
    if (magic == kLlmCMagic32 && version == 7) return llm_c_file(data, DType::kUint32);
    if (magic == kLlmCMagic16 || magic == kLlmCMagic32 || magic == kLlmCEvaluationMagic) {
      reject("this is an evaluation file of llm.c, or has a version that is not known");
    }
  }
  return bare_file(data, dtype);
}

// With a `dtype`, an ".idx" of another kind is none of our business.
std::optional<MegatronHeader> index_beside(const std::string& path, std::optional<DType> dtype,
                                           const StorePtr& store) {
  return in_file(path, [&]() -> std::optional<MegatronHeader> {
    const Opened index(path, store);
    // The tokens of these are not what they seem: fairseq's old layout adds 1 to each.
    if (index.start.starts_with("TNTIDX") || index.start.starts_with("HUFFIDX")) {
      reject(
          "the index has the old layout of Megatron and fairseq, or fairseq's Huffman one; "
          "write the data set with --dataset-impl mmap");
    }
    if (dtype && !index.start.starts_with(kMegatronMagic)) return std::nullopt;
    return read_megatron_header(index);
  });
}

}  // namespace

TokenFile describe(const std::string& path, const std::optional<std::string>& index_path,
                   std::optional<DType> dtype, const StorePtr& store) {
  const auto megatron = index_path ? index_beside(*index_path, dtype, store) : std::nullopt;
  return in_file(path, [&] {
    const Opened data(path, store);
    if (megatron) require_size(data.stamp, megatron->data_bytes, "its index");
    TokenFile file = megatron ? TokenFile{data.stamp, megatron->dtype, 0, megatron->index}
                              : lone_file(data, dtype);
    if (dtype && file.dtype != dtype) {
      reject("the file's header says ", file.dtype, ", but dtype is ", *dtype);
    }
    return file;
  });
}

}  // namespace feedline::tokens
