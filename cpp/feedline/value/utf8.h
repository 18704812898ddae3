// Making text of bytes.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "feedline/value/array.h"

namespace feedline {

bool is_utf8(std::string_view bytes);

// Says where `bytes` stop being UTF-8, for an error.
std::string describe_bad_utf8(std::string_view bytes);

// These reject what is not UTF-8, with `advice` if there is some.
Bytes checked_text(Bytes bytes, std::string_view advice = "");
void make_text(std::span<Bytes> strings, std::string_view advice = "");

// For what is known to be UTF-8, and for the names of files, which need not be.
inline Bytes as_text(Bytes bytes) { return std::move(bytes).as(Bytes::Kind::kText); }

inline bool is_text(const Bytes& string) { return string.kind() == Bytes::Kind::kText; }

// Whether any of its items is text. An array without items cannot tell.
inline bool holds_text(const Array& array) {
  return array.dtype() == DType::kString && std::ranges::any_of(array.items<Bytes>(), is_text);
}

}  // namespace feedline
