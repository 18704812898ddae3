// Bytes in memory as a `File`, for the readers that are written against one.
#pragma once

#include <memory>

#include "feedline/io/file.h"
#include "feedline/memory/bytes.h"

namespace feedline {

// A file of `bytes`, followed by `zeros_after` zero bytes.
std::unique_ptr<File> buffer_file(Bytes bytes, size_t zeros_after = 0);

}  // namespace feedline
