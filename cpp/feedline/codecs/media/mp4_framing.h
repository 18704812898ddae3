// The boxes of MP4 and QuickTime files (ISO/IEC 14496-12).
#pragma once

#include "feedline/codecs/media/media_file.h"

namespace feedline {

// Throws if the file is cut short, or claims more samples than it can hold: the demuxer would
// allocate for them all. Gives whether the demuxer will have the whole index once it has opened it.
bool check_mp4(MediaFile& file);

}  // namespace feedline
