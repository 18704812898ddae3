// Preloaded into a process, it counts the mutexes that are locked, apart from those inside libc.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

atomic_ulong locks_taken;

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static int (*lock)(pthread_mutex_t*);
  if (!lock) lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
  ++locks_taken;
  return lock(mutex);
}
