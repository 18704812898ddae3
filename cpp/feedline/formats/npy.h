// NumPy's file of one array: a magic, a Python dict as text, and the data.
#pragma once

#include "feedline/value/array.h"

namespace feedline {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr size_t kLargestNpyHeader = 4096;  // an array of numbers needs 128 bytes

struct NpyHeader {
  // Rejects anything but the header of an array of numbers. `start` must hold all of it.
  static NpyHeader parse(std::string_view start);

  // Rejects a file of another size than this header needs.
  void check_file_size(uint64_t size) const;

  DType dtype;
  Shape shape;
  bool big_endian;
  bool fortran_order;
  size_t data_offset;
};

// The array in a whole file, in C order and this machine's byte order. Nothing is unpickled.
Array decode_npy(std::string_view file);

}  // namespace feedline
