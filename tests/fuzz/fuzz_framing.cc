// The input is a recipe for a damaged file, since random bytes would never pass a checksum. However
// the file is read, it gives the same records, and resynchronising only adds to them.
#include <fuzzer/FuzzedDataProvider.h>

#include "../cpp/memory_files.h"
#include "fuzzing.h"

namespace feedline {

using namespace fixtures;

void check(std::string_view bytes) {
  FuzzedDataProvider recipe(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  std::string file;
  while (recipe.remaining_bytes() > 0) {
    const auto verb = recipe.ConsumeIntegral<uint8_t>();
    const size_t at = recipe.ConsumeIntegralInRange<size_t>(0, file.size());
    const std::string text = recipe.ConsumeRandomLengthString(40);
    if (verb < 120) {
      file += framed(text);
    } else if (verb < 160) {
      file.insert(at, text);
    } else if (verb < 200) {
      file.erase(at, text.size());
    } else if (verb < 240 && at < file.size()) {
      file = flipped(file, at);
    } else if (verb < 250 && file.size() < 1000) {
      file = framed(file);
    } else if (verb == 250 && file.size() < 1000) {
      file += framed(std::string(Input::kWindow - text.size(), 'x'));
    } else if (file.size() < 1000) {
      file = compressed(file, static_cast<Compression>(1 + verb % 3));
    }
  }
  const auto strict = read_all(std::make_unique<MemoryFile>(file), false);
  const auto tolerant = read_all(std::make_unique<MemoryFile>(file), true);
  require(strict == read_all(std::make_unique<MemoryFile>(file, false, 61), false));
  require(tolerant == read_all(std::make_unique<MemoryFile>(file, false, 61), true));
  for (size_t i = 0; i < strict.size() && strict[i] != "!" && strict[i] != "throws"; ++i) {
    require(i < tolerant.size() && tolerant[i] == strict[i]);
  }
}

}  // namespace feedline
