// Tells containers by their content, and finds the cuts that a demuxer would pass over in silence.
#pragma once

#include "feedline/codecs/media/media_file.h"

namespace feedline {

struct ContainerFraming {
  std::string_view demuxer;  // FFmpeg's name for it; empty if the framing is not known here
  bool is_indexed = false;   // opening it tells where each packet is
};

// Throws kDataLoss if the file is cut short. It reads only headers.
ContainerFraming check_container(MediaFile& file);

// The same as its `demuxer`, from the first bytes alone.
std::string_view demuxer_of(MediaFile& file);

}  // namespace feedline
