// Walking over the members of a tar archive, or of several that were joined.
#pragma once

#include <optional>
#include <string>

#include "feedline/formats/tar/header.h"
#include "feedline/io/compression.h"
#include "feedline/io/input.h"

namespace feedline::tar {

struct Member {
  enum class Kind : uint8_t {
    kFile,
    kHardLink,
    kSymbolicLink,
    kPartial,  // a sparse file, or the rest of one from another volume
    kOther,    // such as a folder
    kEnd,      // no member: the zero blocks that end an archive
  };

  Kind kind;
  std::string name = {};
  uint64_t start = 0;  // of its first header, which may be that of an extension
  uint64_t size = 0;   // of its data
};

// Its methods throw kDataLoss for a cut or damage, and kResourceExhausted past a limit.
class Archive {
 public:
  explicit Archive(std::unique_ptr<File> file) : input_(std::move(file)) {}

  // Call it first. Inflates the file if need be, and refuses one that is empty or of another kind.
  Compression open();

  // Goes on from `offset`, where a member starts.
  void seek(uint64_t offset);

  // Passes over the data of the last member, unless that was read. Nothing at the end of the file.
  std::optional<Member> next();

  // The data of the member that `next` has just given.
  Buffer read_data(const Member& member);

  // Where that data lies, for reading it later through `input().up_to`.
  uint64_t data_offset(const Member& member) const;
  const Input& input() const { return input_; }

  // After `next` has thrown, moves on to the next sound header. False if there is none.
  bool find_header();

  // Where the next member is looked for.
  uint64_t offset() const { return next_; }
  const File& file() const { return input_.file(); }

 private:
  Header read_header();
  std::string_view read_extension(uint64_t size);
  Member pass_end_marker();
  void reach(uint64_t offset);

  Input input_;
  uint64_t next_ = 0;
  bool at_end_marker_ = false;  // so the file may end here
};

}  // namespace feedline::tar
