// Recognising files by their first bytes, above all those that users mistake for others.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace feedline {

// How much of a file's start is needed to tell its kind.
inline constexpr size_t kKindBytes = 512;

// Some editors begin UTF-8 text with it.
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct FileKind {
  std::string_view id;           // such as "tar", for the command line
  std::string_view description;  // as in "it looks like a zip archive"
  std::string_view advice = {};  // what to do with such a file
};

// The description and the advice.
std::string to_string(const FileKind& kind);

// The kind whose signature `start` has; null if there is none.
const FileKind* kind_by_signature(std::string_view start);

// The same, but it also guesses at kinds with little or no signature, such as text. Plain numbers
// can look like those, so this is for a file that is known not to be what was expected.
const FileKind* foreign_kind(std::string_view start);

// Whether `start` holds no control characters other than white space.
bool looks_like_text(std::string_view start);

}  // namespace feedline
