// The files that a read stage has been told of, from their names to their first reads.
#pragma once

#include <deque>
#include <map>

#include "feedline/stages/read_ahead.h"
#include "feedline/stages/stages.h"

namespace feedline {

class FileSource final : public Source {
 public:
  FileSource(uint32_t stream, std::string path, const RecordFormat& format)
      : Source(stream, format.record_kind()),
        path(std::move(path)),
        name_hash_(base_name_hash(this->path)),
        has_offsets_(format.has_offsets()) {}

  Place place(const Item& item) const override {
    return {path, item.record, has_offsets_ ? std::optional(item.offset) : std::nullopt};
  }
  uint64_t origin_hash(const Item& item) const override {
    return derive_seed(name_hash_, item.record);
  }

  const std::string path;

 private:
  uint64_t name_hash_;
  bool has_offsets_;
};

struct NamedFile {
  std::span<Ticket> ready() const { return reader ? reader->ready() : std::span<Ticket>(); }
  // Of the next record.
  RecordPosition position() const { return reader ? reader->position() : RecordPosition(); }

  uint64_t number = 0;  // in the input of names
  State before;         // that input's position ahead of the name
  Item name;            // holds a failure if it is no name; then the two below are null
  SourceRef source;     // a `FileSource`
  std::shared_ptr<ReadAhead> reader;
};

// Takes names from their stage somewhat ahead of their use, so that the next files are already
// being read. How far never shows in the output or in a state.
class FileNames {
 public:
  FileNames(const StageSetup& setup, Stage& names, const ReadOptions& options);

  // The next file, or null at the end. An error of the input is thrown in its turn.
  NamedFile* peek(Driver& driver);
  NamedFile take();

  // The number of the next file, and the input's position ahead of it.
  uint64_t next_number() const { return waiting_.empty() ? pulled_ : waiting_.front().number; }
  const State& next_mark() const { return waiting_.empty() ? mark_ : waiting_.front().before; }

  // Goes back to the name `number`. Then `reopen` gives each name in turn, to read from `position`.
  void restore(const State& mark, uint64_t number, Driver& driver);
  NamedFile reopen(RecordPosition position, Driver& driver);

  // Starts on the files that wait, as far as the memory allows.
  void prime(Driver& driver);

 private:
  bool pull_name(RecordPosition start, Driver& driver);
  SourceRef source_for(std::string_view path);
  void attach_reader(NamedFile& file, RecordPosition start);

  const StageSetup& setup_;
  Stage& names_;
  const ReadOptions& options_;
  const size_t look_ahead_;
  const uint32_t stream_;
  ReadPolicy policy_;
  std::map<std::string_view, std::unique_ptr<FileSource>> lasting_sources_;
  std::deque<NamedFile> waiting_;
  uint64_t pulled_ = 0;
  State mark_;
  std::optional<Error> input_error_;
};

}  // namespace feedline
