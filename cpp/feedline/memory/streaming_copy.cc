#include "feedline/memory/streaming_copy.h"

#include <cstdint>
#include <cstring>

#include "feedline/base/cpu.h"

#ifdef FEEDLINE_X86
#include <emmintrin.h>
#endif

namespace feedline {

void copy_streaming(char* to, const char* from, size_t size) {
  size_t done = 0;
#ifdef FEEDLINE_X86
  constexpr size_t kLine = 64;  // only whole lines pass the caches by
  if (size >= 8 * kLine) {
    done = -reinterpret_cast<uintptr_t>(to) % kLine;
    std::memcpy(to, from, done);
    for (const size_t end = size - (size - done) % kLine; done < end; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
  }
#endif
  std::memcpy(to + done, from + done, size - done);
}

void finish_streaming() {
#ifdef FEEDLINE_X86
  _mm_sfence();
#endif
}

}  // namespace feedline
