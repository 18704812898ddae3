// What a feed and its worker processes say to each other.
//
// A request has a task's number and a count. For each of so many elements follow
// a seed for the global generators, a seed for `random_map`, and a tuple of the values to call the
// task on. The answer has outcomes for the first few elements, and then `kTimes`.
#pragma once

#include <cstdint>

namespace feedline::bindings {

// In place of a task, it asks for further children. The count is then the number of their iterator.
inline constexpr uint64_t kMoreChildren = UINT64_MAX;

// An element's outcome is any number of `kValue`, and then one of the next three.
enum class Answer : uint8_t {
  kValue,  // a value follows
  kDone,
  kMore,    // the number of an iterator follows, which has further children
  kFailed,  // an error follows: its code, its reason, its key, whether it is of the data, and a
            // pickle
  kTimes,   // nanoseconds follow, for each function of the task
};

}  // namespace feedline::bindings
