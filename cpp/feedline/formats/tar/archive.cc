#include "feedline/formats/tar/archive.h"

#include <algorithm>

#include "feedline/base/error.h"
#include "feedline/io/file_kind.h"

namespace feedline::tar {
namespace {

// Beyond this, reading just the headers is faster than reading through the data between them.
constexpr uint64_t kWorthHopping = 16 << 10;

size_t leading_zeros(std::string_view bytes) {
  return std::min(bytes.find_first_not_of('\0'), bytes.size());
}

bool starts_with_zero_block(std::string_view bytes) {
  return leading_zeros(bytes.substr(0, kBlock)) == kBlock;
}

Member::Kind kind_of(char type, std::string_view name) {
  // clang-format off
  switch (type) {
    case '\0': case '0': case '7': return name.ends_with('/') ? Member::Kind::kOther : Member::Kind::kFile;
    case '1': return Member::Kind::kHardLink;
    case '2': return Member::Kind::kSymbolicLink;
    case 'S': case 'M': return Member::Kind::kPartial;
    default: return Member::Kind::kOther;
  }
  // clang-format on
}

// Links, devices, folders and pipes have none, whatever their size says.
bool has_data(char type) { return type < '1' || type > '6'; }

[[noreturn]] void refuse_cut_data() {
  fail(Code::kDataLoss, "the file is cut short: it ends inside the data of a member");
}

}  // namespace

Compression Archive::open() {
  const bool plain = Header::at(input_.peek(kBlock)).has_value();
  const Compression compression = plain ? Compression::kNone : inflate_by_content(input_);
  const std::string_view start = input_.peek(kBlock);
  if (start.empty()) fail(Code::kDataLoss, "the file is empty, which a tar archive never is");
  const FileKind* kind = Header::at(start) ? nullptr : foreign_kind(start);
  if (kind != nullptr && kind->id != "tar") {
    fail(Code::kDataLoss, "this is not a tar archive: ",
         compression == Compression::kNone ? "" : "once decompressed, ", "it looks like ", *kind);
  }
  return compression;
}

void Archive::seek(uint64_t offset) {
  if (!input_.seek(next_ = offset)) {
    fail(Code::kDataLoss, "the file is cut short: it ends before the place to read from");
  }
  at_end_marker_ = true;
}

void Archive::reach(uint64_t offset) {
  const bool far = offset - input_.offset() > kWorthHopping;
  if (far && input_.can_split()) input_.set_sparing(true);
  if (!input_.seek(offset)) refuse_cut_data();
}

std::optional<Member> Archive::next() {
  reach(next_);
  const std::string_view shown = input_.peek(kBlock);
  if (shown.empty() && at_end_marker_) return std::nullopt;
  if (starts_with_zero_block(shown)) return pass_end_marker();
  at_end_marker_ = false;

  const uint64_t start = next_;
  Extensions extensions;
  while (true) {
    const Header header = read_header();
    const char type = header.type();
    if (type == 'x' || type == 'X') {
      extensions.read_pax(read_extension(header.size()));
    } else if (type == 'L') {
      extensions.read_name(read_extension(header.size()));
    } else if (type == 'K') {
      read_extension(header.size());  // the target of a link
    } else {
      std::string name = extensions.name ? std::move(*extensions.name) : header.name();
      const uint64_t size = !has_data(type)   ? 0
                            : extensions.size ? *extensions.size
                                              : header.size();
      const Member::Kind kind = extensions.sparse ? Member::Kind::kPartial : kind_of(type, name);
      input_.advance(kBlock);
      next_ += kBlock + padded(size);
      return Member{kind, std::move(name), start, size};
    }
    reach(next_);
  }
}

// Shows the header at `next_`, without moving past it.
Header Archive::read_header() {
  const std::string_view shown = input_.peek(kBlock);
  if (const std::optional<Header> header = Header::at(shown)) return *header;
  if (shown.empty()) {
    fail(Code::kDataLoss, "the file is cut short: it lacks the zero blocks that end a tar archive");
  }
  const char* doubt = next_ == 0 ? ", or this is not a tar archive" : "";
  if (shown.size() < kBlock) {
    fail(Code::kDataLoss, "the file is cut short: it ends ", shown.size(),
         " bytes into a tar header", doubt);
  }
  fail(Code::kDataLoss, "the file is damaged: the tar header at byte ", next_,
       " fails its checksum", doubt);
}

// The data behind the header at `next_`. The view lasts until the input is used again.
std::string_view Archive::read_extension(uint64_t size) {
  if (size > kLargestExtension) {
    fail(Code::kResourceExhausted, "an extended tar header has ", size, " bytes, and the limit is ",
         kLargestExtension);
  }
  const std::string_view shown = input_.peek(kBlock + padded(size));
  if (shown.size() < kBlock + padded(size)) {
    fail(Code::kDataLoss, "the file is cut short: it ends inside an extended tar header");
  }
  next_ += kBlock + padded(size);
  return shown.substr(kBlock, size);
}

// Reads to the end of the zeros, which also has a compressed file's checksum tested.
Member Archive::pass_end_marker() {
  const std::string_view both = input_.peek(2 * kBlock).substr(0, 2 * kBlock);
  if (leading_zeros(both) < both.size()) {
    fail(Code::kDataLoss, "the file is damaged: the tar header at byte ", next_, " is all zeros");
  }
  const uint64_t start = next_;
  input_.set_sparing(false);
  while (true) {
    const std::string_view shown = input_.peek(kBlock);
    const size_t zeros = leading_zeros(shown);
    const size_t passed = zeros == shown.size() && zeros < kBlock ? zeros : zeros / kBlock * kBlock;
    if (passed == 0) break;
    input_.advance(passed);
    next_ += passed;
  }
  at_end_marker_ = true;
  return {.kind = Member::Kind::kEnd, .start = start};
}

uint64_t Archive::data_offset(const Member& member) const {
  if (input_.offset() + member.size > file().size().value_or(0)) refuse_cut_data();
  return input_.offset();
}

Buffer Archive::read_data(const Member& member) {
  input_.set_sparing(false);
  if (file().size()) {
    data_offset(member);  // which must lie within the file
    return input_.take(member.size);
  }
  const std::string_view shown = input_.peek(member.size);
  if (shown.size() < member.size) refuse_cut_data();
  Buffer data = Buffer::copy_of(shown.substr(0, member.size));
  input_.advance(member.size);
  input_.trim();
  return data;
}

// Bytes may have gone missing, so a header is looked for at every offset, by its magic.
bool Archive::find_header() {
  input_.set_sparing(false);
  if (!input_.seek(next_ + 1)) return false;
  while (true) {
    const std::string_view shown = input_.peek(kBlock);
    if (shown.size() < kBlock) return false;
    const size_t last = shown.size() - kBlock;
    const size_t magic = shown.find(Header::kMagic, Header::kMagicOffset);
    const size_t at = std::min(magic - Header::kMagicOffset, last + 1);
    const bool found = at <= last && Header::at(shown.substr(at));
    input_.advance(found || at > last ? at : at + 1);
    next_ = input_.offset();
    if (found) return true;
  }
}

}  // namespace feedline::tar
