// Values on their way to or from another process.
//
// A message lies in a file in memory, which both processes have open. Large arrays and strings are
// copied straight into it and out again. All else is gathered, and lies at its end as the outline.
// For another machine, those parts are handed over as pieces instead.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "feedline/value/value.h"

namespace feedline {

// Where the outline of a message lies. This is all that goes through a socket.
struct Envelope {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// The file's first bytes are not part of any message; see `Line::note_progress`.
inline constexpr uint64_t kMessageStart = 64;

// A failure of the file is thrown as an error of the machine.
class MessageWriter {
 public:
  explicit MessageWriter(int file) : file_(file) {}
  // Adds to `pieces`, which are views of this writer and of the values that it is given.
  explicit MessageWriter(std::vector<std::string_view>& pieces) : pieces_(&pieces) {}

  void write_number(uint64_t number);
  void write_text(std::string_view text);
  void write_value(const Value& value);
  // How much has been written.
  uint64_t bytes() const { return end_ + outline_.size(); }
  Envelope finish();

 private:
  void put(std::string_view piece);
  void write_raw(std::string_view raw);
  void write_bytes(const Bytes& bytes);
  void write_array(const Array& array);
  void write_keys(const Keys& keys);

  int file_ = -1;
  std::vector<std::string_view>* pieces_ = nullptr;
  uint64_t end_ = kMessageStart;
  std::string outline_;
  std::vector<Keys> known_keys_;
};

// Reads what a `MessageWriter` wrote, in the same order.
class MessageReader {
 public:
  MessageReader(int file, Envelope envelope);
  explicit MessageReader(std::span<const std::string_view> pieces)
      : pieces_(pieces.first(pieces.size() - 1)), outline_(pieces.back()) {}

  bool at_end() const { return next_ == outline_.size(); }
  uint64_t read_number();
  Bytes read_text();
  Value read_value();

 private:
  void read_raw(char* to, size_t size);
  Array read_array();
  Keys read_keys();

  int file_ = -1;
  std::span<const std::string_view> pieces_;  // that are still to be read, if there is no file
  uint64_t offset_ = kMessageStart;
  std::string outline_;
  size_t next_ = 0;
  std::vector<Keys> known_keys_;
};

}  // namespace feedline
