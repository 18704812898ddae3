// Ops that turn bytes into something else. Each also takes an array of strings, and keeps its axes.
#pragma once

#include "feedline/codecs/media/media_file.h"
#include "feedline/io/file.h"
#include "feedline/ops/op.h"

namespace feedline {

// `shape` may hold one -1.
OpPtr make_decode_raw(DType dtype, const Shape& shape);
// Rejects a tensor of another dtype than `expected`, if that is given.
OpPtr make_decode_tensor(std::optional<DType> expected);
OpPtr make_read_file(StorePtr store);
bool is_read_file(const Op& op);
// Opens the one file that `read_file` would read whole.
MediaFile open_media_file(const Op& read_file, const Value& name);

template <class Offer>
void list_byte_ops(const Offer& offer) {
  offer("decode_raw", make_decode_raw);
  offer("decode_tensor", make_decode_tensor);
}

}  // namespace feedline
