#include "feedline/codecs/example/tensor_proto.h"

#include <array>
#include <vector>

#include "feedline/codecs/example/wire.h"

namespace feedline {
namespace {

struct StoredType {
  uint64_t code;  // TensorFlow's DataType
  DType dtype;
  uint32_t list_field;  // where the values stand if they are not raw
  WireType wire_type;
};

constexpr uint64_t kBfloat16 = 14;
constexpr std::array<StoredType, 16> kTypes = {{
    {1, DType::kFloat32, 5, WireType::kFixed32},
    {2, DType::kFloat64, 6, WireType::kFixed64},
    {3, DType::kInt32, 7, WireType::kVarint},
    {4, DType::kUint8, 7, WireType::kVarint},
    {5, DType::kInt16, 7, WireType::kVarint},
    {6, DType::kInt8, 7, WireType::kVarint},
    {7, DType::kString, 8, WireType::kLength},
    {8, DType::kComplex64, 9, WireType::kFixed32},
    {9, DType::kInt64, 10, WireType::kVarint},
    {10, DType::kBool, 11, WireType::kVarint},
    {kBfloat16, DType::kUint16, 13, WireType::kVarint},
    {17, DType::kUint16, 7, WireType::kVarint},
    {18, DType::kComplex128, 12, WireType::kFixed64},
    {19, DType::kFloat16, 13, WireType::kVarint},
    {22, DType::kUint32, 16, WireType::kVarint},
    {23, DType::kUint64, 17, WireType::kVarint},
}};

const StoredType& stored_type(uint64_t code) {
  for (const StoredType& type : kTypes) {
    if (type.code == code) return type;
  }
  if (code == 0) refuse_message("it is no TensorProto, for it has no dtype");
  reject("the tensor has TensorFlow's dtype number ", code, ", which is not supported");
}

uint64_t last_number(std::string_view message, uint32_t number) {
  uint64_t value = 0;
  FieldReader reader(message);
  for (Field field; reader.next(field);) {
    if (field.is(number, WireType::kVarint)) value = number_in(field);
  }
  return value;
}

Shape read_shape(std::string_view tensor) {
  Shape shape;
  for_each_field(tensor, 2, [&](std::string_view message) {
    for_each_field(message, 2, [&](std::string_view dim) {
      shape.push_back(static_cast<int64_t>(last_number(dim, 1)));
    });
  });
  return shape;
}

// A complex number is listed as its two parts.
size_t listed_size(DType dtype) { return item_size(dtype) / (is_complex(dtype) ? 2 : 1); }

// Calls `visit(bytes)` for each listed string, or the little-endian bytes of each listed number.
template <class Visit>
void for_each_listed(std::string_view tensor, const StoredType& type, const Visit& visit) {
  const size_t size = listed_size(type.dtype);
  FieldReader reader(tensor);
  for (Field field; reader.next(field);) {
    if (!field.is(type.list_field) && !field.is(type.list_field, type.wire_type)) continue;
    std::string_view run = field.bytes;
    if (type.wire_type == WireType::kLength) {
      visit(run);
    } else if (type.wire_type == WireType::kVarint) {
      for (const char* at = run.data(); at < run.data() + run.size();) {
        uint64_t item = read_varint(at, run.data() + run.size());
        if (type.dtype == DType::kBool) item = item != 0 ? 1 : 0;
        visit({reinterpret_cast<const char*>(&item), size});
      }
    } else {
      if (run.size() % size != 0) refuse_message("a list of floats has bytes to spare");
      for (; !run.empty(); run.remove_prefix(size)) visit(run.substr(0, size));
    }
  }
}

// A short list is filled with its last value, and an empty one with zeros.
Array from_list(const Bytes& tensor, const StoredType& type, const Shape& shape,
                size_t most_filled) {
  const size_t size = item_size(type.dtype);
  const size_t count = shape.count();
  const size_t step = listed_size(type.dtype);
  size_t listed_bytes = 0;
  for_each_listed(tensor.view(), type, [&](std::string_view) { listed_bytes += step; });
  if (listed_bytes % size != 0) refuse_message("a complex number lacks its imaginary part");
  const size_t listed = listed_bytes / size;
  if (listed > count) reject("the tensor lists ", listed, " values for the shape ", shape);
  if ((count - listed) * size > most_filled) {
    fail(Code::kResourceExhausted, "the tensor lists ", listed, " values but declares the shape ",
         shape, "; at most ", most_filled, " bytes may be filled in");
  }
  Array array = Array::zeros(type.dtype, shape);
  char* to = array.data();
  for_each_listed(tensor.view(), type, [&](std::string_view item) {
    if (type.dtype == DType::kString) {
      *reinterpret_cast<Bytes*>(to) = Bytes(tensor.owner(), item);
    } else {
      item.copy(to, step);
    }
    to += step;
  });
  for (size_t i = listed; listed > 0 && i < count; ++i, to += size) {
    copy_items(type.dtype, to - size, to, 1);
  }
  return array;
}

// The length of each as a varint, and then their bytes.
Array strings_of_content(std::string_view content, const Shape& shape) {
  if (shape.count() > content.size()) refuse_message("it has fewer strings than its shape says");
  const char* lengths = content.data();
  const char* const end = lengths + content.size();
  const char* text = lengths;
  for (size_t i = 0; i < shape.count(); ++i) read_varint(text, end);
  Array strings = Array::zeros(DType::kString, shape);
  for (Bytes& string : strings.items<Bytes>()) {
    const uint64_t length = read_varint(lengths, end);
    if (length > static_cast<uint64_t>(end - text)) refuse_message("a string is cut short");
    string = Bytes::copy_of({text, length});
    text += length;
  }
  if (text != end) refuse_message("its strings have bytes to spare");
  return strings;
}

Array from_content(std::string_view content, DType dtype, const Shape& shape) {
  if (dtype == DType::kString) return strings_of_content(content, shape);
  if (content.size() != shape.count() * item_size(dtype)) {
    reject("the tensor has ", content.size(), " bytes, which do not fit ", dtype, " of shape ",
           shape);
  }
  return array_of_raw(content, dtype, shape);
}

Array widen_bfloat16(const Array& halves) {
  Array floats(DType::kFloat32, halves.shape());
  auto* to = floats.data<uint32_t>();
  for (const uint16_t half : halves.items<uint16_t>()) *to++ = uint32_t{half} << 16;
  return floats;
}

}  // namespace

Array decode_tensor_proto(const Bytes& message, size_t most_filled) {
  const StoredType& type = stored_type(last_number(message.view(), 1));
  const Shape shape = read_shape(message.view());
  std::string_view content;
  for_each_field(message.view(), 4, [&](std::string_view bytes) { content = bytes; });
  Array array = content.empty() ? from_list(message, type, shape, most_filled)
                                : from_content(content, type.dtype, shape);
  return type.code == kBfloat16 ? widen_bfloat16(array) : array;
}

}  // namespace feedline
