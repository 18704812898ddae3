// libsndfile, loaded when a file first needs it, so that neither building nor WAV does.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "feedline/codecs/sound/framing.h"
#include "feedline/value/array.h"

namespace feedline::sound {

// Gives the names to try with `dlopen`, in order. It is called with no lock held.
using FindSndfile = std::function<std::vector<std::string>()>;

// One open file, for one thread. `file` must outlive it.
class Sndfile {
 public:
  Sndfile(const FindSndfile& find, std::string_view format, const MendedFile& file);
  ~Sndfile();
  Sndfile(const Sndfile&) = delete;
  Sndfile& operator=(const Sndfile&) = delete;

  // Its length is only what the library believes.
  const Info& info() const { return info_; }

  // float32 [range.size(), channels]. Call it once. Without `seeks`, it decodes what comes ahead of
  // the range too. Fewer samples are an error.
  Array read(Range range, bool seeks);

  struct Library;
  struct Cursor {
    const MendedFile& file;
    int64_t position = 0;
  };

 private:
  void read_into(float* samples, int64_t length);

  const Library& library_;
  Cursor cursor_;
  Info info_;
  void* handle_ = nullptr;
  int64_t next_sample_ = 0;
};

}  // namespace feedline::sound
