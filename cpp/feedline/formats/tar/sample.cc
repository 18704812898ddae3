#include "feedline/formats/tar/sample.h"

#include <algorithm>

#include "feedline/base/error.h"

namespace feedline::tar {
namespace {

using TextSize = uint32_t;  // goes ahead of each name and each field's data

char* put_text(char* to, std::string_view text) {
  store(to, static_cast<TextSize>(text.size()));
  return std::copy(text.begin(), text.end(), to + sizeof(TextSize));
}

std::string_view take_text(std::string_view& packed) {
  const bool fits = packed.size() >= sizeof(TextSize) &&
                    load<TextSize>(packed.data()) <= packed.size() - sizeof(TextSize);
  if (!fits) reject("these bytes are not a sample of a tar");
  const std::string_view text = packed.substr(sizeof(TextSize), load<TextSize>(packed.data()));
  packed.remove_prefix(sizeof(TextSize) + text.size());
  return text;
}

}  // namespace

std::optional<SampleName> SampleName::of(std::string_view path) {
  const std::string_view first = path.substr(0, path.find('/'));
  if (first.size() >= 4 && first.starts_with("__") && first.ends_with("__")) return std::nullopt;
  const size_t base = path.rfind('/') + 1;
  const size_t dot = path.find('.', base);
  if (dot == std::string_view::npos || dot == base) return std::nullopt;
  SampleName name = {std::string(path.substr(0, dot)), std::string(path.substr(dot + 1))};
  for (char& letter : name.field) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return name;
}

Buffer pack_sample(std::string_view key, std::span<const Field> fields) {
  size_t size = 2 * sizeof(TextSize) * (1 + fields.size()) + kKeyField.size() + key.size();
  for (const Field& field : fields) size += field.name.size() + field.data.size();
  Buffer packed(size);
  char* to = put_text(put_text(packed.data(), kKeyField), key);
  for (const Field& field : fields) to = put_text(put_text(to, field.name), field.data.view());
  return packed;
}

std::vector<FieldView> unpack_sample(std::string_view packed) {
  std::vector<FieldView> fields;
  fields.reserve(8);
  do {
    const std::string_view name = take_text(packed);
    fields.push_back({name, take_text(packed)});
  } while (!packed.empty());
  return fields;
}

}  // namespace feedline::tar
