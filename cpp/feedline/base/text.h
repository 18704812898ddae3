// Building the text of messages.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace feedline {

// Joins strings, numbers and anything with a `to_string` overload.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_convertible_v<const Part&, std::string_view>) {
      text += std::string_view(part);
    } else {
      using std::to_string;
      text += to_string(part);
    }
  };
  (append(parts), ...);
  return text;
}

// Users' text in quotes, cut if it is long. Python escapes control characters on the way out.
inline std::string quote(std::string_view text) {
  constexpr size_t kLongest = 200;
  return concat("'", text.substr(0, kLongest), text.size() > kLongest ? "...'" : "'");
}

// The first few of `names`, quoted and separated by commas.
template <class Names>
std::string quote_all(const Names& names) {
  constexpr size_t kMost = 50;
  std::string text;
  size_t count = 0;
  for (const auto& name : names) {
    if (count == kMost) return concat(text, " and ", names.size() - kMost, " more");
    text += concat(count++ == 0 ? "" : ", ", quote(name));
  }
  return count == 0 ? "none" : text;
}

}  // namespace feedline
