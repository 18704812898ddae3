// `File` and `Sink` on the operating system's calls. Use them through `file.h`.
#pragma once

#include "feedline/io/file.h"

namespace feedline {

// A relative `path` starts from `folder`, unless that is empty. Errors name `path` alone.
std::unique_ptr<File> open_local_file(const std::string& path, const std::string& folder);
std::unique_ptr<Sink> create_local_file(const std::string& path, const std::string& folder,
                                        bool atomic);

}  // namespace feedline
