#include "feedline/formats/csv.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "feedline/codecs/csv/cells.h"
#include "feedline/io/compression.h"
#include "feedline/io/file_kind.h"
#include "feedline/io/input.h"

namespace feedline {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// A file without a size, which must be read in order.
class DecodedFile final : public File {
 public:
  DecodedFile(Input input, Decoder decode) : input_(std::move(input)), decode_(std::move(decode)) {}

  size_t read(uint64_t /*offset*/, char* to, size_t size) override {
    while (taken_ == text_.size() && !has_ended_) {
      const std::string_view piece = input_.peek(1);
      has_ended_ = piece.empty();
      text_ = decode_(piece);
      taken_ = 0;
      input_.advance(piece.size());
    }
    const size_t count = text_.copy(to, size, taken_);
    taken_ += count;
    return count;
  }
  std::optional<uint64_t> size() const override { return std::nullopt; }
  std::string version() const override { return input_.file().version(); }

 private:
  Input input_;
  Decoder decode_;
  std::string text_;
  size_t taken_ = 0;
  bool has_ended_ = false;
};

// Finds where a row ends, in text that may come in pieces.
class RowScan {
 public:
  RowScan(char delimiter, bool minds_quotes) : delimiter_(delimiter), minds_quotes_(minds_quotes) {}

  // `text` starts with the row, and goes at least as far as the last time.
  size_t find_end(std::string_view text) {
    // In steps, or each row of a file without line feeds would search the whole window for one.
    constexpr size_t kStep = 1024;
    while (at_ < text.size()) {
      const std::string_view piece = text.substr(at_, kStep);
      const size_t quote_or_end = is_quoted_ ? piece.find('"') : first_special(piece);
      if (is_quoted_) count_breaks(text, std::min(quote_or_end, piece.size()));
      at_ += std::min(quote_or_end, piece.size());
      if (quote_or_end == kNowhere) continue;
      if (text[at_] != '"') return at_;
      // A doubled quote closes the cell, and opens it again.
      const bool opens =
          !is_quoted_ && (at_ == 0 || text[at_ - 1] == delimiter_ || closed_at_ + 1 == at_);
      if (is_quoted_) closed_at_ = at_;
      is_quoted_ = opens;
      ++at_;
    }
    return kNowhere;
  }

  bool is_quoted() const { return is_quoted_; }
  uint64_t inner_lines() const { return inner_lines_; }

 private:
  size_t first_special(std::string_view piece) const {
    const size_t quote = minds_quotes_ && at_ > 0 ? piece.substr(0, 2).find('"') : kNowhere;
    if (quote != kNowhere) piece = piece.substr(0, quote + 1);  // as between quoted cells
    size_t first = piece.find('\n');
    if (minds_quotes_) first = std::min(first, piece.substr(0, first).find('"'));
    return std::min(first, piece.substr(0, first).find('\r'));
  }

  void count_breaks(std::string_view text, size_t count) {
    for (size_t i = at_; i < at_ + count; ++i)
      inner_lines_ += text[i] == '\r' || (text[i] == '\n' && text[i - 1] != '\r') ? 1 : 0;
  }

  const char delimiter_;
  const bool minds_quotes_;
  size_t at_ = 0;
  size_t closed_at_ = kNowhere - 1;
  bool is_quoted_ = false;
  uint64_t inner_lines_ = 0;
};

std::string folded(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return lower;
}

// Spaces and quotes around it are no part of a name.
std::string bare_name(std::string_view name) {
  name = csv::trimmed(name);
  const bool is_quoted = name.size() > 1 && name.front() == '"' && name.back() == '"';
  return std::string(is_quoted ? name.substr(1, name.size() - 2) : name);
}

// For each of `wanted`, its place in `names`, or kNowhere. Letter case counts only where it must.
std::vector<size_t> places_in(std::span<const std::string> names,
                              std::span<const std::string> wanted) {
  std::unordered_map<std::string, size_t> exact;
  std::unordered_map<std::string, size_t> loose;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string name = bare_name(names[i]);
    if (!exact.try_emplace(name, i).second && !name.empty())
      reject("the header has the name ", quote(name), " twice");
  }
  const std::unordered_set<std::string_view> spoken_for(wanted.begin(), wanted.end());
  for (size_t i = 0; i < names.size(); ++i) {
    if (const std::string name = bare_name(names[i]); !spoken_for.contains(name))
      loose.try_emplace(folded(name), i);
  }
  std::vector<size_t> places;
  for (const std::string& name : wanted) {
    const auto same = exact.find(name);
    const auto alike = loose.find(folded(name));
    places.push_back(same != exact.end()    ? same->second
                     : alike != loose.end() ? alike->second
                                            : kNowhere);
  }
  return places;
}

struct CsvFormat final : RecordFormat {
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override;
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.record + 1);
  }
  bool has_offsets() const override { return false; }

  CsvDialect dialect;
  std::optional<CsvHeader> header;
  bool keeps_empty_rows = false;
};

class CsvCursor final : public RecordCursor {
 public:
  CsvCursor(std::unique_ptr<File> file, const CsvFormat& format, CursorOptions options)
      : input_(std::move(file)),
        format_(format),
        options_(std::move(options)),
        delimiter_(format.dialect.delimiter) {}

  bool next(Record& record) override {
    try {
      if (!compression_) begin();
      return read(record);
    } catch (Error& error) {
      throw Error(placed(error));
    }
  }

  bool is_compressed() const override {
    return compression_ > Compression::kNone || format_.dialect.make_decoder;
  }

 private:
  Error& placed(Error& error) const {
    if (error.is_fault_of_data())
      error.reason = concat("line ", position_.record + 1, ": ", error.reason);
    error.locate({.path = options_.path, .record = position_.record});
    return error;
  }

  void begin() {
    compression_ = inflate_by_content(input_);
    if (const auto& make_decoder = format_.dialect.make_decoder)
      input_ = Input(std::make_unique<DecodedFile>(std::move(input_), make_decoder()));
    check_start(input_.peek(kByteOrderMark.size()));
    while (position_.record < format_.dialect.skipped_lines && find_row(/*minds_quotes=*/false))
      pass_row();
    if (format_.header) read_header();
    if (options_.start.offset > position_.offset) position_ = options_.start;
  }

  void check_start(std::string_view start) {
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ||
        start.substr(0, 2).find('\0') != kNowhere)
      reject("the file looks like UTF-16 text; pass encoding='utf-16'");
    if (const FileKind* kind = foreign_kind(start);
        kind && (kind->id == "lfs" || !looks_like_text(start)))
      fail(Code::kDataLoss, "this is not a CSV file: it looks like ", *kind);
    if (start.starts_with(kByteOrderMark)) position_.offset = kByteOrderMark.size();
    // Excel may name the delimiter in a line of its own.
    const std::string_view line = start.substr(position_.offset, 6);
    if (line.size() == 6 && line.starts_with("sep=") && (line[5] == '\r' || line[5] == '\n') &&
        find_row(false))
      pass_row();
  }

  void read_header() {
    while (find_row(/*minds_quotes=*/false) && is_empty_row()) pass_row();
    if (!input_.seek(position_.offset) || input_.peek(1).empty()) return;
    const CsvHeader& header = *format_.header;
    std::optional<Error> failure;  // under the delimiter that gives the most names
    size_t most_names = 0;
    for (const char delimiter : delimiter_ + header.other_delimiters) {
      std::vector<std::string> names;
      try {
        delimiter_ = delimiter;
        find_row(/*minds_quotes=*/true);
        match(names = csv::cells_of(row_, delimiter), header);
        return pass_row();
      } catch (const Error& error) {
        if (!error.is_fault_of_data()) throw;
        if (!failure || names.size() > most_names) failure = error;
        most_names = std::max(most_names, names.size());
      }
    }
    throw Error(*failure);
  }

  void match(const std::vector<std::string>& names, const CsvHeader& header) {
    std::vector<size_t> places = places_in(names, header.names);
    const bool has_none = std::ranges::count(places, kNowhere) == std::ssize(places);
    bool is_same = names.size() == places.size() && delimiter_ == format_.dialect.delimiter;
    for (size_t i = 0; i < places.size(); ++i) {
      if (places[i] == kNowhere && (header.is_needed[i] || has_none)) {
        reject("the header lacks the column ", quote(header.names[i]),
               ", which the first file has. ",
               "Give it a value in defaults, or leave it out with select. A title above the header "
               "needs skip_header_lines");
      }
      is_same =
          is_same && (places[i] == i || (header.names[i].empty() && bare_name(names[i]).empty()));
    }
    width_ = names.size();
    if (!is_same) places_ = std::move(places);
  }

  bool read(Record& record) {
    for (; find_row(/*minds_quotes=*/true); pass_row()) {
      if (is_empty_row()) continue;
      record.position = position_;
      record.end = after_.offset;
      record.damage = nullptr;
      try {
        record.bytes = Buffer::copy_of(places_.empty() ? row_ : rearranged());
      } catch (Error& error) {
        record.bytes = {};
        record.damage = std::make_unique<Error>(placed(error));
      }
      pass_row();
      return true;
    }
    return false;
  }

  // As it would be in the first file.
  std::string rearranged() const {
    const std::vector<std::string> cells = csv::cells_of(row_, delimiter_);
    if (cells.size() != width_) csv::refuse_width(cells.size(), width_);
    std::string row;
    for (const size_t place : places_) {
      row += '"';
      for (const char letter : place != kNowhere ? std::string_view(cells[place]) : "")
        row.append(letter == '"' ? 2 : 1, letter);
      row += {'"', format_.dialect.delimiter};
    }
    row.pop_back();
    return row;
  }

  bool is_empty_row() const {
    const char delimiter = format_.keeps_empty_rows ? ' ' : delimiter_;
    const auto is_filler = [delimiter](char letter) {
      return letter == ' ' || letter == delimiter;
    };
    return std::ranges::all_of(row_, is_filler) || row_ == "\x1a";
  }

  // Sets `row_` to the one at `position_`, without its ending, and `after_`. False at the end.
  bool find_row(bool minds_quotes) {
    if (!input_.seek(position_.offset)) return false;
    RowScan scan(delimiter_, minds_quotes);
    std::string_view shown = input_.peek(1);
    size_t end = scan.find_end(shown);
    for (size_t size = 0; end == kNowhere && size < shown.size(); end = scan.find_end(shown)) {
      if ((size = shown.size()) > kMostCsvRowBytes) break;
      shown = input_.peek(size + 1);
    }
    if (std::min(end, shown.size()) > kMostCsvRowBytes) {
      fail(Code::kResourceExhausted, "the row is larger than the limit of ", kMostCsvRowBytes,
           " bytes", scan.is_quoted() ? "; a quote in it may never be closed" : "");
    }
    if (scan.is_quoted()) fail(Code::kDataLoss, "a quote is never closed");
    if (end != kNowhere && shown[end] == '\r') shown = input_.peek(end + 2);
    row_ = shown.substr(0, end);
    const size_t ending = end == kNowhere ? 0 : shown.substr(end).starts_with("\r\n") ? 2 : 1;
    after_ = {position_.record + scan.inner_lines() + 1, position_.offset + row_.size() + ending};
    return !shown.empty();
  }

  void pass_row() {
    input_.advance(after_.offset - position_.offset);
    input_.trim();
    position_ = after_;
  }

  Input input_;
  const CsvFormat& format_;
  const CursorOptions options_;
  std::optional<Compression> compression_;  // set once the file is open
  char delimiter_;
  size_t width_ = 0;
  std::vector<size_t> places_;  // of the records' columns in this file, unless they are the same
  RecordPosition position_;
  std::string_view row_;
  RecordPosition after_;
};

std::unique_ptr<RecordCursor> CsvFormat::open(std::unique_ptr<File> file,
                                              CursorOptions options) const {
  return std::make_unique<CsvCursor>(std::move(file), *this, std::move(options));
}

}  // namespace

FormatPtr csv_format(CsvDialect dialect, std::optional<CsvHeader> header, bool keeps_empty_rows) {
  auto format = std::make_shared<CsvFormat>();
  format->dialect = std::move(dialect);
  format->header = std::move(header);
  format->keeps_empty_rows = keeps_empty_rows;
  return format;
}

}  // namespace feedline
