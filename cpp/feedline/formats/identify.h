// Telling what a file holds, for the command line.
#pragma once

#include <string>

#include "feedline/io/compression.h"

namespace feedline {

struct Identity {
  std::string_view kind;  // a `FileKind::id`, or "json" for text that begins an object; or empty
  Compression compression;
};

// Looks at the start of the file, once that is decompressed.
Identity identify(const std::string& path);

}  // namespace feedline
