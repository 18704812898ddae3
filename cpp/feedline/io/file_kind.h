// Recognising the files that users mistake for the ones that they meant.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace feedline {

// What a file that begins with `start` looks like, as in "it looks like a zip archive".
std::optional<std::string> foreign_kind(std::string_view start);

}  // namespace feedline
