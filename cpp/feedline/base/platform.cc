#include "feedline/base/platform.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace feedline {

#ifdef __APPLE__

timespec modification_time(const struct stat& status) { return status.st_mtimespec; }
uint64_t sleeps_of_this_thread() { return 0; }
void name_this_thread(const char* name) { pthread_setname_np(name); }
void stop_preempting() {}
void start_writeback(int /*descriptor*/, off_t /*offset*/, off_t /*size*/) {}
void prefer_huge_pages(void* /*pages*/, size_t /*size*/) {}
void keep_freed_heap(size_t /*size*/) {}

#else

timespec modification_time(const struct stat& status) { return status.st_mtim; }

uint64_t sleeps_of_this_thread() {
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

void stop_preempting() {
  const sched_param priority = {};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &priority);
}

void start_writeback(int descriptor, off_t offset, off_t size) {
  sync_file_range(descriptor, offset, size, SYNC_FILE_RANGE_WRITE);
}

void prefer_huge_pages(void* pages, size_t size) { madvise(pages, size, MADV_HUGEPAGE); }

// glibc keeps twice the size of the largest block that was freed, up to a limit. Unlike `mallopt`,
// this leaves the user's own settings in force.
void keep_freed_heap(size_t size) {
  constexpr size_t kLargestNoticed = size_t{31} << 20;
  static std::atomic<size_t> kept = 0;
  size = std::min(size, kLargestNoticed);
  if (size <= kept) return;
  kept = size;
  void* volatile block = std::malloc(size);
  std::free(block);
}

#endif

}  // namespace feedline
