#include "feedline/process/message.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace feedline {
namespace {

// From this size on, a system call costs less than a second copy.
constexpr size_t kCopiedStraight = 16 << 10;

enum class Tag : uint8_t { kBytes, kArray, kRagged, kDict, kTuple, kList };

[[noreturn]] void fail_message(std::string_view why) {
  Error error(Code::kResourceExhausted, concat("cannot pass elements between processes: ", why));
  error.of_machine = true;
  throw Error(error);
}

// `transfer` is `pread` or `pwrite`.
template <class Transfer, class Byte>
void transfer_all(Transfer transfer, int file, Byte* data, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        transfer(file, data + done, size - done, static_cast<off_t>(offset + done));
    if (count == 0) fail_message("a message is cut short");
    if (count < 0 && errno != EINTR) fail_message(std::generic_category().message(errno));
    done += std::max<ssize_t>(count, 0);
  }
}

}  // namespace

void MessageWriter::put(std::string_view piece) {
  if (pieces_ != nullptr) return pieces_->push_back(piece);
  transfer_all(::pwrite, file_, piece.data(), piece.size(), end_);
}

void MessageWriter::write_raw(std::string_view raw) {
  if (raw.size() < kCopiedStraight) return void(outline_.append(raw));
  put(raw);
  end_ += raw.size();
}

void MessageWriter::write_number(uint64_t number) {
  outline_.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void MessageWriter::write_text(std::string_view text) {
  write_number(text.size());
  write_raw(text);
}

void MessageWriter::write_bytes(const Bytes& bytes) {
  write_number(bytes.header());
  write_raw(bytes.view());
}

void MessageWriter::write_array(const Array& array) {
  write_number(uint64_t{array.time_unit()} << 24 | static_cast<uint64_t>(array.dtype()) << 16 |
               array.rank() << 8 | uint64_t{array.yields()} << 2 |
               uint64_t{array.is_literal()} << 1 | uint64_t{array.varlen()});
  for (const int64_t size : array.shape()) write_number(size);
  if (array.dtype() != DType::kString) return write_raw({array.data(), array.nbytes()});
  for (const Bytes& text : array.items<Bytes>()) write_bytes(text);
}

// Keys that were written before go as their number, so the dicts of a run still share them.
void MessageWriter::write_keys(const Keys& keys) {
  const auto known = std::ranges::find(known_keys_, keys);
  write_number(known - known_keys_.begin());
  if (known != known_keys_.end()) return;
  known_keys_.push_back(keys);
  write_number(keys ? keys->size() : 0);
  for (size_t i = 0; keys && i < keys->size(); ++i) write_text((*keys)[i]);
}

void MessageWriter::write_value(const Value& value) {
  const auto write_tag = [this](Tag tag) { outline_.push_back(static_cast<char>(tag)); };
  if (const auto* bytes = value.get<Bytes>()) {
    write_tag(Tag::kBytes);
    return write_bytes(*bytes);
  }
  if (const auto* array = value.get<Array>()) {
    write_tag(Tag::kArray);
    return write_array(*array);
  }
  if (const auto* ragged = value.get<Ragged>()) {
    write_tag(Tag::kRagged);
    write_value(ragged->values());
    return write_array(ragged->row_splits);
  }
  const auto* dict = value.get<Dict>();
  write_tag(dict != nullptr ? Tag::kDict : value.get<Tuple>()->is_list ? Tag::kList : Tag::kTuple);
  dict != nullptr ? write_keys(dict->keys) : write_number(value.children()->size());
  for (const Value& child : *value.children()) write_value(child);
}

Envelope MessageWriter::finish() {
  put(outline_);
  return {end_, outline_.size()};
}

MessageReader::MessageReader(int file, Envelope envelope)
    : file_(file), outline_(envelope.size, '\0') {
  transfer_all(::pread, file_, outline_.data(), outline_.size(), envelope.offset);
}

void MessageReader::read_raw(char* to, size_t size) {
  if (size >= kCopiedStraight && file_ < 0) {
    if (pieces_.empty() || pieces_.front().size() != size) fail_message("a message is cut short");
    pieces_.front().copy(to, size);
    pieces_ = pieces_.subspan(1);
    return;
  }
  if (size >= kCopiedStraight)
    return transfer_all(::pread, file_, to, size, std::exchange(offset_, offset_ + size));
  if (size > outline_.size() - next_) fail_message("a message is cut short");
  next_ += outline_.copy(to, size, next_);
}

uint64_t MessageReader::read_number() {
  uint64_t number = 0;
  read_raw(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

Bytes MessageReader::read_text() {
  const uint64_t header = read_number();
  Buffer text(Bytes::size_in(header));
  read_raw(text.data(), text.size());
  return Bytes(std::move(text)).as(Bytes::kind_in(header));
}

Array MessageReader::read_array() {
  const uint64_t kind = read_number();
  Shape shape;
  while (shape.rank() < (kind >> 8 & UINT8_MAX))
    shape.push_back(static_cast<int64_t>(read_number()));
  Array array(static_cast<DType>(kind >> 16 & UINT8_MAX), shape);
  array.set_time_unit(kind >> 24);
  array.set_varlen((kind & 1) != 0);
  array.set_literal((kind & 2) != 0);
  array.set_yields((kind & 6) == 4);
  if (array.dtype() == DType::kString) {
    for (Bytes& text : array.items<Bytes>()) text = read_text();
  } else {
    read_raw(array.data(), array.nbytes());
  }
  return array;
}

Keys MessageReader::read_keys() {
  if (const uint64_t number = read_number(); number < known_keys_.size())
    return known_keys_[number];
  std::vector<std::string> names(read_number());
  for (std::string& name : names) name = read_text().view();
  return known_keys_.emplace_back(make_keys(std::move(names)));
}

Value MessageReader::read_value() {
  Tag tag = {};
  read_raw(reinterpret_cast<char*>(&tag), sizeof tag);
  if (tag == Tag::kBytes) return read_text();
  if (tag == Tag::kArray) return read_array();
  if (tag == Tag::kRagged) {
    Value values = read_value();
    return Ragged(std::move(values), read_array());
  }
  const Keys keys = tag == Tag::kDict ? read_keys() : nullptr;
  std::vector<Value> items(keys ? keys->size() : read_number());
  for (Value& item : items) item = read_value();
  return keys ? Value(Dict{keys, std::move(items)})
              : Value(Tuple{std::move(items), tag == Tag::kList});
}

}  // namespace feedline
