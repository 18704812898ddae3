// Telling what a file holds, for the command line.
#pragma once

#include <string>

#include "feedline/io/compression.h"
#include "feedline/io/file_kind.h"

namespace feedline {

struct Identity {
  FileKind kind;  // with an empty id if it is not known
  Compression compression;
};

// Looks at the start of the file, once that is decompressed.
Identity identify(const std::string& path);

}  // namespace feedline
