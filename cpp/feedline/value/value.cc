#include "feedline/value/value.h"

#include <charconv>

#include "feedline/value/objects.h"

namespace feedline {
namespace {

void list_paths(const Value& value, const std::string& prefix, std::vector<std::string>& paths) {
  const std::vector<Value>& children = *value.children();
  for (size_t i = 0; i < children.size(); ++i) {
    const std::string path = prefix + value.child_name(i);
    if (children[i].children() != nullptr) {
      list_paths(children[i], path + "/", paths);
    } else {
      paths.push_back(path);
    }
  }
}

Value* find_child(Value& value, std::string_view name) {
  if (const Dict* dict = value.get<Dict>()) return const_cast<Value*>(dict->find(name));
  Tuple* tuple = value.get<Tuple>();
  size_t index = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), index);
  const bool is_index = error == std::errc() && end == name.end();
  return tuple != nullptr && is_index && index < tuple->items.size() ? &tuple->items[index]
                                                                     : nullptr;
}

}  // namespace

Ragged::Ragged(Value values, Array row_splits) : row_splits(std::move(row_splits)) {
  boxed.push_back(std::move(values));
}

const Value* Dict::find(std::string_view key) const {
  for (size_t i = 0; i < items.size(); ++i) {
    if ((*keys)[i] == key) return &items[i];
  }
  return nullptr;
}

void Dict::set(std::string_view key, Value value) {
  if (const Value* existing = find(key)) {
    *const_cast<Value*>(existing) = std::move(value);
    return;
  }
  std::vector<std::string> names = keys ? *keys : std::vector<std::string>();
  names.emplace_back(key);
  keys = make_keys(std::move(names));
  items.push_back(std::move(value));
}

Value::Value(Array array) {
  if (array.dtype() == DType::kString && array.rank() == 0) {
    content_ = *array.data<Bytes>();
  } else {
    content_ = std::move(array);
  }
}

const Bytes& Value::as_bytes() const {
  if (const auto* bytes = get<Bytes>(); bytes != nullptr && !is_object(*this)) return *bytes;
  reject("expected bytes, got ", *this);
}

Array Value::as_array() const {
  if (const auto* array = get<Array>()) return *array;
  const auto* bytes = get<Bytes>();
  if (bytes == nullptr || is_object(*this)) {
    reject("expected an array, got ", *this, children() != nullptr ? "; choose one with key=" : "");
  }
  Array scalar(DType::kString, {});
  *scalar.data<Bytes>() = *bytes;
  return scalar;
}

std::vector<Value>* Value::children() {
  if (auto* dict = get<Dict>()) return &dict->items;
  if (auto* tuple = get<Tuple>()) return &tuple->items;
  return nullptr;
}

std::string Value::child_name(size_t index) const {
  const auto* dict = get<Dict>();
  return dict != nullptr ? (*dict->keys)[index] : std::to_string(index);
}

Value* Value::find(std::string_view path) {
  if (!path.empty()) open_object(*this);
  if (Value* child = find_child(*this, path)) return child;
  if (path.empty()) return this;
  for (size_t cut = path.find('/'); cut != std::string_view::npos; cut = path.find('/', cut + 1)) {
    Value* child = find_child(*this, path.substr(0, cut));
    if (Value* found = child != nullptr ? child->find(path.substr(cut + 1)) : nullptr) return found;
  }
  return nullptr;
}

Value& Value::at(std::string_view path) {
  if (Value* found = find(path)) return *found;
  std::vector<std::string> paths;
  if (children() != nullptr) list_paths(*this, "", paths);
  throw Error(Code::kInvalidArgument,
              children() != nullptr
                  ? concat("the element has no such key; it has ", quote_all(paths))
                  : concat("the element has no keys; it is ", *this),
              {.key = std::string(path)});
}

std::string to_string(const Value& value) {
  if (const auto* array = value.get<Array>()) {
    return concat("an array of ", array->dtype(), " with shape ", array->shape());
  }
  if (const auto* dict = value.get<Dict>()) {
    return dict->items.empty() ? "an empty dict" : "a dict with the keys " + quote_all(*dict->keys);
  }
  if (const auto* tuple = value.get<Tuple>()) {
    return tuple->is_list ? concat("a list of ", tuple->items.size(), " unequal items")
                          : concat("a tuple of ", tuple->items.size());
  }
  if (value.get<Ragged>() != nullptr) return "a Ragged";
  if (is_object(value)) return is_none(value) ? "None" : "a Python object";
  return value.get<Bytes>()->kind() == Bytes::Kind::kText ? "text" : "bytes";
}

bool is_exclusive(const Array& array) {
  const Buffer& owner = array.owner();
  return owner && owner.unique() && owner.size() == array.nbytes();
}

void make_exclusive(Array& array) {
  if (array.dtype() == DType::kString) return;  // the user gets copies of strings anyway
  if (!is_exclusive(array)) array = array.copy();
}

void make_exclusive(Value& value) {
  for_each_leaf(value, [](Value& leaf) {
    if (auto* array = leaf.get<Array>()) {
      make_exclusive(*array);
    } else if (auto* ragged = leaf.get<Ragged>()) {
      make_exclusive(ragged->values());
      make_exclusive(ragged->row_splits);
    }
  });
}

}  // namespace feedline
