// The input is a recipe for a damaged tar, since random bytes would never pass a checksum. However
// the file is read, it gives the same samples; resynchronising only adds to them; and reading can
// go on from after any of them.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <numeric>

#include "../cpp/memory_files.h"
#include "feedline/codecs/webdataset/sample_parser.h"
#include "fuzzing.h"

namespace feedline {
namespace {

using namespace fixtures;
using tar::kBlock;

void seal(char* header) {
  std::fill_n(header + 148, 8, ' ');
  const auto* bytes = reinterpret_cast<const uint8_t*>(header);
  std::snprintf(header + 148, 8, "%06o", std::accumulate(bytes, bytes + kBlock, 0));
}

std::string member(std::string_view name, char type, std::string_view data) {
  std::string bytes(kBlock + tar::padded(data.size()), '\0');
  name.copy(&bytes[0], tar::Header::kNameBytes);
  std::snprintf(&bytes[124], 12, "%011o", static_cast<uint32_t>(data.size()));
  bytes[156] = type;
  tar::Header::kMagic.copy(&bytes[tar::Header::kMagicOffset], 5);
  seal(bytes.data());
  data.copy(&bytes[kBlock], data.size());
  return bytes;
}

std::string make_file(FuzzedDataProvider& recipe) {
  std::string file;
  while (recipe.remaining_bytes() > 0 && file.size() < 20'000) {
    const auto verb = recipe.ConsumeIntegral<uint8_t>();
    const size_t at = recipe.ConsumeIntegralInRange<size_t>(0, file.size());
    const std::string text = recipe.ConsumeRandomLengthString(120);
    if (verb < 100) {
      const char* field = recipe.PickValueInArray({".jpg", ".cls", ".npy", ".id.gz", ".NPY.gz"});
      const bool gzip = verb % 2 == 0 && std::string_view(field).ends_with(".gz");
      file +=
          member(concat(verb / 25, field), '0', gzip ? compressed(text, Compression::kGzip) : text);
    } else if (verb < 130) {
      file += member(text, recipe.ConsumeIntegral<char>(), recipe.ConsumeRandomLengthString(40));
    } else if (verb < 150) {
      const std::string entry =
          concat(verb % 2 == 0 ? " path=" : " size=", text.substr(0, 80), "\n");
      file += member("pax", 'x', concat(entry.size() + 2, entry));
    } else if (verb < 170) {
      file.append(verb % 4 * kBlock, '\0');
    } else if (verb < 200 && at / kBlock < file.size() / kBlock) {
      text.copy(&file[at], kBlock - at % kBlock);
      seal(&file[at / kBlock * kBlock]);
    } else if (verb < 215) {
      file.insert(at, text);
    } else if (verb < 230) {
      file.erase(at, text.size());
    } else if (verb < 250 && at < file.size()) {
      file = flipped(file, at);
    } else if (verb >= 250) {
      file = compressed(file, verb % 2 == 0 ? Compression::kGzip : Compression::kZstd);
    }
  }
  return file;
}

struct Reading {
  std::vector<std::string> samples;  // with "!" for damage, and "throws" for an error at the end
  std::vector<RecordPosition> ends;
};

Reading read(std::unique_ptr<File> file, bool resynchronise, RecordPosition start = {}) {
  tar::SampleCursor cursor(std::move(file), std::nullopt, {"file", start, resynchronise});
  Reading reading;
  const bool ended = succeeds([&] {
    for (Record record; cursor.next(record);) {
      reading.samples.emplace_back(record.damage ? "!" : record.bytes.view());
      reading.ends.push_back(cursor.position());
    }
  });
  if (!ended) reading.samples.emplace_back("throws");
  return reading;
}

// An indexed file gives the samples that a stream does.
void check_extents(const std::string& file, const std::vector<std::string>& samples) {
  std::vector<uint64_t> offsets;
  succeeds([&] { offsets = tar::kSampleFraming.scan(std::make_unique<MemoryFile>(file), "file"); });
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    const Buffer extent = Buffer::copy_of(file.substr(offsets[i], offsets[i + 1] - offsets[i]));
    std::string sample = "!";
    succeeds([&] { sample = tar::sample_in(extent, std::nullopt).view(); });
    require(sample == samples.at(i));
  }
}

}  // namespace

void check(std::string_view bytes) {
  FuzzedDataProvider recipe(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const std::string file = make_file(recipe);
  const Reading strict = read(std::make_unique<MemoryFile>(file), false);
  const Reading tolerant = read(std::make_unique<MemoryFile>(file), true);
  require(tolerant.samples == read(std::make_unique<MemoryFile>(file, false, 61), true).samples);
  for (size_t i = 0; i < strict.ends.size(); ++i)
    require(tolerant.samples.at(i) == strict.samples[i]);
  check_extents(file, strict.samples);

  const webdataset::SampleParser parser(std::nullopt, true);
  for (const std::string& sample : tolerant.samples) {
    succeeds([&] { parser.parse(Bytes::copy_of(sample)); });
  }
  if (tolerant.ends.empty()) return;
  const size_t last = bytes.size() % tolerant.ends.size();
  const Reading rest = read(std::make_unique<MemoryFile>(file), true, tolerant.ends[last]);
  require(std::ranges::equal(rest.samples, std::span(tolerant.samples).subspan(last + 1)));
}

}  // namespace feedline
