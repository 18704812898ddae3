#include "feedline/formats/npy.h"

#include <algorithm>
#include <charconv>

namespace feedline {
namespace {

[[noreturn]] void refuse_npy_header() { reject("the header of the npy file is damaged"); }

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The text of the dict from the value of `key` on. Writers other than NumPy use either quote.
std::string_view value_of(std::string_view dict, std::string_view key) {
  const size_t at = dict.find(key);
  if (at == std::string_view::npos) refuse_npy_header();
  return without_leading(without_leading(dict.substr(at + key.size()), "'\""), ": ");
}

// A description is like "'<u2'".
DType described_dtype(std::string_view text) {
  if (text.starts_with('[')) reject("an npy file of a structured type is not supported");
  text = without_leading(text, "'\"");
  const std::string_view description = text.substr(0, text.find_first_of("'\""));
  const std::string_view type = without_leading(description, "<>|=");
  if (type.empty()) refuse_npy_header();
  if (type[0] == 'O') reject("the npy file holds Python objects, which are never unpickled");
  size_t size = 0;
  std::from_chars(type.begin() + 1, type.end(), size);
  const std::optional<DType> dtype = dtype_of_kind(type[0], size);
  if (!dtype) reject("the npy file holds ", quote(description), ", which is no type of numbers");
  return *dtype;
}

// Python 2 wrote "(3L,)".
Shape described_shape(std::string_view text) {
  if (!text.starts_with('(')) refuse_npy_header();
  Shape shape;
  for (text.remove_prefix(1); !(text = without_leading(text, "L, ")).starts_with(')');) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
    if (error != std::errc() || size < 0) refuse_npy_header();
    shape.push_back(size);
    text.remove_prefix(end - text.begin());
  }
  return shape;
}

void swap_byte_order(const Array& array) {
  const size_t size = item_size(array.dtype()) / (is_complex(array.dtype()) ? 2 : 1);
  for (char *at = array.data(), *end = at + array.nbytes(); at < end; at += size) {
    std::reverse(at, at + size);
  }
}

Shape reversed(const Shape& shape) {
  Shape result;
  for (size_t axis = shape.rank(); axis-- > 0;) result.push_back(shape[axis]);
  return result;
}

Array from_fortran_order(const Array& stored) {
  const Shape strides = reversed(contiguous_strides(stored.dtype(), reversed(stored.shape())));
  Array result(stored.dtype(), stored.shape());
  copy_strided(result.dtype(), result.shape(), strides, stored.data(), result.data());
  return result;
}

}  // namespace

NpyHeader NpyHeader::parse(std::string_view start) {
  if (!start.starts_with(kNpyMagic)) reject("it is not an npy file");
  if (start.size() < 12) refuse_npy_header();
  const bool is_first_version = start[6] == 1;
  const size_t begin = is_first_version ? 10 : 12;
  const size_t length = is_first_version ? load<uint16_t>(&start[8]) : load<uint32_t>(&start[8]);
  if (begin + length > kLargestNpyHeader) {
    reject("the npy file has a header of ", length, " bytes, and the limit is ", kLargestNpyHeader);
  }
  if (begin + length > start.size()) refuse_npy_header();
  const std::string_view dict = start.substr(begin, length);
  const std::string_view description = value_of(dict, "descr");
  return {.dtype = described_dtype(description),
          .shape = described_shape(value_of(dict, "shape")),
          .big_endian = without_leading(description, "'\"").starts_with('>'),
          .fortran_order = value_of(dict, "fortran_order").starts_with("True"),
          .data_offset = begin + length};
}

void NpyHeader::check_file_size(uint64_t size) const {
  const uint64_t needed = data_offset + shape.count() * item_size(dtype);
  if (size == needed) return;
  fail(Code::kDataLoss, "the npy file has ", size, " bytes, but ", dtype, " of shape ", shape,
       " needs ", needed);
}

Array decode_npy(std::string_view file) {
  const NpyHeader header = NpyHeader::parse(file);
  header.check_file_size(file.size());
  Array array = array_of_raw(file.substr(header.data_offset), header.dtype, header.shape);
  if (header.big_endian) swap_byte_order(array);
  return header.fortran_order ? from_fortran_order(array) : array;
}

}  // namespace feedline
