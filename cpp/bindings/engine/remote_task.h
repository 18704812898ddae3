// What a step needs to call a task in worker processes.
#pragma once

#include <cstdint>
#include <memory>

#include "feedline/process/process_pool.h"

namespace feedline::bindings {

// A task of the processes in `pool`, which it keeps alive.
struct RemoteTask {
  std::shared_ptr<ProcessPool> pool;
  uint64_t number;
};

}  // namespace feedline::bindings
