// The calls that differ between Linux and macOS. All but the first two are only hints to the
// system.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <ctime>

namespace feedline {

timespec modification_time(const struct stat& status);

// How often the calling thread has slept so far, as for a disk; 0 where the system does not tell.
uint64_t sleeps_of_this_thread();

// Names the calling thread for debuggers, in at most 15 bytes.
void name_this_thread(const char* name);

// The calling thread keeps its share of the CPU, but waking it no longer preempts another.
void stop_preempting();

// Starts to write a range of a file to its disk, and does not wait.
void start_writeback(int descriptor, off_t offset, off_t size);

void prefer_huge_pages(void* pages, size_t size);

// Has malloc keep about so much memory when it is freed, rather than fault it in again and again.
void keep_freed_heap(size_t size);

}  // namespace feedline
