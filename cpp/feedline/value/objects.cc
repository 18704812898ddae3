#include "feedline/value/objects.h"

#include <algorithm>

namespace feedline {

bool holds_objects(const Value& value) {
  const std::vector<Value>* children = value.children();
  return children != nullptr ? std::ranges::any_of(*children, holds_objects) : is_object(value);
}

void convert_objects(Value& value, Need need) {
  if (std::vector<Value>* children = value.children()) {
    for (size_t i = 0; i < children->size(); ++i) {
      Value& child = (*children)[i];
      if (holds_objects(child))
        under_key(value.child_name(i), [&] { convert_objects(child, need); });
    }
  } else if (is_object(value) && !is_none(value)) {
    value = convert_object(*value.get<Bytes>(), need);
  }
}

void open_object(Value& value) {
  if (is_object(value) && !is_none(value)) value = convert_object(*value.get<Bytes>(), Need::kKeys);
}

Value& converted_at(Value& element, std::string_view path, Need need) {
  Value& value = element.at(path);
  under_key(path, [&] { convert_objects(value, need); });
  return value;
}

void forget_literals(Value& value) {
  for_each_leaf(value, [](Value& leaf) {
    if (auto* array = leaf.get<Array>()) array->set_literal(false);
  });
}

}  // namespace feedline
