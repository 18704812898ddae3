// A tensor is refused, or owns all the memory that its shape claims.
#include "feedline/codecs/example/tensor_proto.h"
#include "fuzzing.h"

namespace feedline {

void check(std::string_view bytes) {
  constexpr size_t kMostFilled = 1 << 16;  // more would only slow the search
  Array tensor;
  if (!succeeds([&] { tensor = decode_tensor_proto(Bytes::copy_of(bytes), kMostFilled); })) return;
  require(tensor.owner().size() == tensor.nbytes());
  require(tensor.nbytes() <= 2 * kMostFilled + sizeof(Bytes) * bytes.size());
}

}  // namespace feedline
