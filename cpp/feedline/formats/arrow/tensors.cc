#include "feedline/formats/arrow/tensors.h"

#include <algorithm>
#include <charconv>

namespace feedline {
namespace {

// Metadata is a count of pairs, and each string has its size ahead of it.
std::string_view metadata_value(const char* metadata, std::string_view key) {
  if (metadata == nullptr) return {};
  const char* at = metadata + sizeof(int32_t);
  const auto next_string = [&at] {
    const std::string_view string(at + sizeof(int32_t), load<int32_t>(at));
    at = string.data() + string.size();
    return string;
  };
  for (auto pairs = load<int32_t>(metadata); pairs > 0; --pairs) {
    const std::string_view own_key = next_string();
    const std::string_view value = next_string();
    if (own_key == key) return value;
  }
  return {};
}

// The list of integers that `json` begins with. Anything else in it, such as null, is -1.
Shape leading_integers(std::string_view json) {
  Shape numbers;
  const size_t start = json.find_first_not_of(" \t\r\n:");
  if (start == std::string_view::npos || json[start] != '[') return numbers;
  json = json.substr(0, json.find(']'));
  for (size_t at = 0; (at = json.find_first_not_of(" \t\r\n:[,", at)) != std::string_view::npos;
       at = json.find(',', at)) {
    int64_t number = -1;
    std::from_chars(json.data() + at, json.data() + json.size(), number);
    numbers.push_back(number);
  }
  return numbers;
}

Shape integers_under(std::string_view json, std::string_view quoted_key) {
  for (size_t at = 0; (at = json.find(quoted_key, at)) != std::string_view::npos;) {
    at += quoted_key.size();
    if (const Shape found = leading_integers(json.substr(at)); found.rank() > 0) return found;
  }
  return {};
}

void add_arrow_shape(std::string_view json, ArrowField& field) {
  const Shape shape = integers_under(json, "\"shape\"");
  Shape axes = integers_under(json, "\"permutation\"");
  Shape in_order;
  for (size_t axis = 0; axis < shape.rank(); ++axis) in_order.push_back(static_cast<int64_t>(axis));
  if (axes.rank() == 0) axes = in_order;
  if (std::cmp_not_equal(shape.count(), field.width) ||
      !std::ranges::is_permutation(axes, in_order))
    reject("the tensor's shape or permutation does not suit its ", field.width, " values");
  field.tensor = {shape, axes};
}

// Those of `datasets` are lists in lists, of which the outermost may vary.
void add_lengths(const Shape& shape, ArrowField& field) {
  ArrowField* list = &field;
  for (const int64_t length : shape) {
    if (list->kind != ArrowField::Kind::kList) return;
    if (length >= 0) list->length = length;
    list = &list->children.front();
  }
}

}  // namespace

void add_tensor_shape(const ArrowSchema& schema, ArrowField& field) {
  const std::string_view name = metadata_value(schema.metadata, "ARROW:extension:name");
  const std::string_view json = metadata_value(schema.metadata, "ARROW:extension:metadata");
  try {
    if (name == "arrow.fixed_shape_tensor" && field.kind == ArrowField::Kind::kFixedList) {
      add_arrow_shape(json, field);
    } else if (name.starts_with("datasets.") && name.ends_with("DExtensionType")) {
      add_lengths(leading_integers(json), field);
    }
  } catch (Error& error) {
    error.locate({.key = field.key});
    throw;
  }
}

}  // namespace feedline
