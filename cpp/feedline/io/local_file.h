// `File` and `Sink` on the operating system's calls. Use them through `file.h`.
#pragma once

#include "feedline/io/file.h"

namespace feedline {

std::unique_ptr<File> open_local_file(const std::string& path);
std::unique_ptr<Sink> create_local_file(const std::string& path, bool atomic);

}  // namespace feedline
