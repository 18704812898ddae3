// From the Examples of a TFDS folder to the nested dicts that its features.json describes.
#pragma once

#include <functional>
#include <optional>

#include "feedline/codecs/record_parser.h"

namespace feedline::tfds {

// One feature that is not a dict. In shapes, -1 stands for an unknown size.
struct Leaf {
  enum class Encoding : uint8_t {
    kNone,   // a list of numbers or strings
    kBytes,  // one string of raw bytes
    kZlib,   // the same, compressed
    kImage,  // an image file, for `decode_image`
  };

  std::string key;
  DType dtype;
  Shape sequences;                         // the lengths of those around it, outermost first
  std::vector<std::string> sequence_keys;  // where each of those stands in the tree
  Shape shape;
  Encoding encoding;
  std::optional<Array> filler;  // of an optional tensor: the one value that it holds when absent
  // From an array of files to their pixels. For float32 it must give four bytes for each pixel.
  std::function<Array(const Array&)> decode_image;
};

// `skeleton` is nested as an element will be, with any value in the place of each leaf, in order.
ParserPtr make_parser(Value skeleton, std::vector<Leaf> leaves);

}  // namespace feedline::tfds
