// NIST SPHERE: a header of lines such as "sample_rate -i 8000", and then the samples.
#include <charconv>

#include "feedline/codecs/sound/pcm.h"

namespace feedline::sound {
namespace {

constexpr std::string_view kSphereMagic = "NIST_1A\n";
constexpr size_t kSphereLead = 16;  // the magic, and a line with the size of the header

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// A fraction is dropped, since some write the rate as a real number.
int64_t count_in(std::string_view text, std::string_view name) {
  int64_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  if (number < 0) fail_as_damaged("SPHERE", "its header has no valid ", name);
  return number;
}

// `fallback` if the header lacks it.
std::string_view field_of(std::string_view header, std::string_view name,
                          std::string_view fallback = "") {
  const std::string start = concat("\n", name, " -");
  const size_t found = header.find(start);
  if (found == std::string_view::npos) return fallback;
  std::string_view line = header.substr(found + start.size());
  line = line.substr(0, line.find('\n'));
  return trimmed(line.substr(std::min(line.find(' '), line.size())));
}

std::optional<Pcm::Coding> coding_named(std::string_view name) {
  if (name == "pcm") return Pcm::Coding::kSigned;
  if (name == "ulaw" || name == "mu-law") return Pcm::Coding::kMuLaw;
  if (name == "alaw") return Pcm::Coding::kALaw;
  return std::nullopt;
}

}  // namespace

bool is_sphere(std::string_view file) { return file.starts_with(kSphereMagic); }

std::optional<Pcm> parse_sphere(std::string_view file) {
  if (file.size() < kSphereLead) fail_as_cut("SPHERE", "it ends inside its header");
  const size_t header_size = count_in(trimmed(file.substr(kSphereMagic.size(), 8)), "size");
  if (header_size > file.size()) fail_as_cut("SPHERE", "it ends inside its header");
  std::string_view header = file.substr(0, header_size);
  header = header.substr(0, header.find("\nend_head"));
  const auto count = [&](std::string_view name, std::string_view fallback = "") {
    return count_in(field_of(header, name, fallback), name);
  };

  const auto coding = coding_named(field_of(header, "sample_coding", "pcm"));
  const std::string_view order = field_of(header, "sample_byte_format", "01");
  if (!coding || order.starts_with("shortpack")) return std::nullopt;
  Pcm pcm = {.info = {"SPHERE", count("sample_rate"), count("channel_count", "1")},
             .coding = *coding,
             .width = count("sample_n_bytes", coding == Pcm::Coding::kSigned ? "" : "1"),
             .is_big_endian = order.size() > 1 && order.front() > order.back()};
  pcm.set_data(file.substr(header_size));
  if (const int64_t promised = count("sample_count", "0"); promised > pcm.info.length)
    fail_as_cut("SPHERE", "it has ", pcm.info.length, " of ", promised, " samples");
  return pcm;
}

}  // namespace feedline::sound
