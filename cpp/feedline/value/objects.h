// Objects of the host language inside values.
//
// An object is `Bytes` that only the host can read. So it has a size, needs no lock to be held or
// dropped, and can go to another process. An empty one is None. Most never get here: where the plan
// knows that arrays are needed, the host converts them as they are made.
#pragma once

#include "feedline/value/value.h"

namespace feedline {

inline bool is_object(const Value& value) {
  const auto* bytes = value.get<Bytes>();
  return bytes != nullptr && bytes->kind() == Bytes::Kind::kObject;
}
inline bool is_none(const Value& value) { return is_object(value) && !value.get<Bytes>()->size(); }
inline Value none() { return Bytes().as(Bytes::Kind::kObject); }
bool holds_objects(const Value& value);

// What an object is converted for.
enum class Need : uint8_t {
  kKeys,    // a dict or tuple of its parts as they are; or itself, if it has none
  kArrays,  // no object but None is left, or it is rejected
  kImages,  // the same, and pixels have their colours
};

// The host sets it once, before any object exists.
inline Value (*convert_object)(const Bytes& object, Need need) = nullptr;

// Converts all the objects in `value`. Errors name the key.
void convert_objects(Value& value, Need need = Need::kArrays);

// Makes a dict or tuple of an object that has parts.
void open_object(Value& value);

// The value at `path`, with its objects converted.
Value& converted_at(Value& element, std::string_view path, Need need = Need::kArrays);

// Makes arrays of the numbers in `value` that stood for the host's own.
void forget_literals(Value& value);

}  // namespace feedline
