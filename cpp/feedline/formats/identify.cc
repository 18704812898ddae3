#include "feedline/formats/identify.h"

#include "feedline/formats/tar/header.h"
#include "feedline/formats/tfrecord/reader.h"
#include "feedline/io/text_kind.h"

namespace feedline {
namespace {

FileKind kind_of_start(std::string_view start) {
  if (!has_sound_header(start) && tar::Header::at(start)) return {"tar", "a tar archive"};
  if (const FileKind* kind = foreign_kind(start)) return *kind;
  return start.starts_with('{') ? kind_of_text(start) : FileKind();  // too short to tell otherwise
}

}  // namespace

Identity identify(const std::string& path) {
  Input input(open_file(path));
  const std::string_view start = input.peek(kKindBytes);
  const Compression compression = tfrecord_compression(start).value_or(Compression::kNone);
  if (compression == Compression::kNone || tar::Header::at(start)) {
    return {kind_of_start(start), Compression::kNone};
  }
  input = Input(inflated(std::move(input), compression));
  try {
    return {kind_of_start(input.peek(kKindBytes)), compression};
  } catch (const Error& error) {
    if (error.code != Code::kDataLoss) throw;
    return {{}, compression};  // whoever reads the file will name the damage
  }
}

}  // namespace feedline
