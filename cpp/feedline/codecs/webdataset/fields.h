// Decoding the fields of a WebDataset sample, by the endings of their names.
#pragma once

#include "feedline/value/value.h"

namespace feedline::webdataset {

enum class FieldType : uint8_t {
  kBytes,
  kText,     // "txt" and "text"
  kInteger,  // "cls", "cls2", "index", "inx" and "id" are decimal text
  kArray,    // "npy"
};

// What `decode_field` gives for a field of this name.
FieldType field_type(std::string_view name);

// A name that ends in ".gz" is inflated, and then decoded by the ending before that.
Value decode_field(std::string_view name, Bytes data);

}  // namespace feedline::webdataset
