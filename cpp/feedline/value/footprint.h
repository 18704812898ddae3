// How much memory a value keeps alive, and making that no more than it needs.
#pragma once

#include <map>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

// Roughly the bytes that `value` keeps alive. A string counts as all of the buffer that it lies in,
// and a buffer that several strings share counts once.
size_t footprint(const Value& value);

// The same for several values together.
size_t footprint(std::span<const Value> values);

// A buffer of strings that other values keep alive too.
struct SharedBuffer {
  const void* address;
  size_t size;
};

// The large buffers in `footprint(value)` that are shared, so that a pool can count each once.
std::vector<SharedBuffer> shared_buffers(const Value& value);

// Readies a value to be kept for a while. Its arrays get buffers of their own, so that a user may
// write to them, and strings are copied out of any buffer that they use less than half of.
void compact(Value& value);

// Frees rows from the parent that they are views of, so that they can outlive it in a pool.
class Detacher {
 public:
  // Copies what `value` shares with something larger. A string that was met before, in this value
  // or an earlier one, is shared with that copy. The parent must outlive the detacher's use.
  void detach(Value& value);
  void detach(Bytes& bytes);

 private:
  void detach(Array& array);

  std::map<std::pair<const char*, size_t>, Bytes> copies_;
};

}  // namespace feedline
