#include "feedline/formats/parquet/costs.h"

#include <algorithm>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/formats/parquet/thrift.h"

namespace feedline {
namespace {

// Writers end a page at about this size, but look at the size only once in so many values.
constexpr double kUsualPageBytes = 1 << 20;
constexpr double kValuesBetweenLooks = 1024;
// Pages are measured where the guess at them is above this. A store takes a request for each.
constexpr double kLargePageBytes = 4 << 20;
constexpr int kMostLocalPages = 1024;
constexpr int kMostRemotePages = 2;

struct ColumnChunk {
  bool has_strings = false;
  bool has_dictionary = false;
  bool shares_prefixes = false;
  double values = 0;
  double plain_bytes = 0;
  int64_t stored_bytes = 0;
  int64_t start = 0;
};

struct PageHeader {
  int64_t header_bytes = 0;
  int64_t plain_bytes = -1;
  int64_t stored_bytes = -1;
  int64_t entries = 0;  // of a dictionary
};

// The cases are the numbers of the fields of ColumnMetaData.
void take_column_field(ThriftReader& reader, int64_t id, ColumnChunk& chunk) {
  constexpr int64_t kByteArray = 6, kFixedByteArray = 7;
  constexpr int64_t kPlainDictionary = 2, kDeltaByteArray = 7, kRunsOfDictionary = 8;
  switch (id) {
    case 1: {
      const int64_t type = reader.integer();
      chunk.has_strings = type == kByteArray || type == kFixedByteArray;
      return;
    }
    case 2:
      return reader.items([&] {
        const int64_t encoding = reader.integer();
        chunk.has_dictionary |= encoding == kPlainDictionary || encoding == kRunsOfDictionary;
        chunk.shares_prefixes |= encoding == kDeltaByteArray;
      });
    case 5:
      chunk.values = std::max(static_cast<double>(reader.integer()), 0.0);
      return;
    case 6:
      chunk.plain_bytes = std::max(static_cast<double>(reader.integer()), 0.0);
      return;
    case 7:
      chunk.stored_bytes = reader.integer();
      return;
    case 9:  // the first data page, and the dictionary, for which some writers put 0
    case 11:
      if (const int64_t at = reader.integer(); at > 0 && (chunk.start == 0 || at < chunk.start))
        chunk.start = at;
      return;
    default:
      return reader.skip();
  }
}

std::vector<ColumnChunk> chunks_of(std::string_view row_group, double& rows) {
  constexpr int64_t kColumns = 1, kRows = 3, kColumnMetaData = 3;
  std::vector<ColumnChunk> chunks;
  ThriftReader reader(row_group);
  const auto take_chunk = [&] {
    ColumnChunk& chunk = chunks.emplace_back();
    reader.fields([&](int64_t id) {
      if (id != kColumnMetaData) return reader.skip();
      reader.fields([&](int64_t inner) { take_column_field(reader, inner, chunk); });
    });
  };
  reader.fields([&](int64_t id) {
    if (id == kColumns) return reader.items(take_chunk);
    if (id != kRows) return reader.skip();
    rows = std::max(static_cast<double>(reader.integer()), 1.0);
  });
  return chunks;
}

std::optional<PageHeader> parse_page_header(std::string_view bytes) {
  constexpr int64_t kPlainSize = 2, kStoredSize = 3, kDictionaryHeader = 7, kEntries = 1;
  PageHeader page;
  ThriftReader reader(bytes);
  const auto take_dictionary_field = [&](int64_t id) {
    if (id != kEntries) return reader.skip();
    page.entries = reader.integer();
  };
  try {
    reader.fields([&](int64_t id) {
      if (id == kDictionaryHeader) return reader.fields(take_dictionary_field);
      if (id != kPlainSize && id != kStoredSize) return reader.skip();
      (id == kPlainSize ? page.plain_bytes : page.stored_bytes) = reader.integer();
    });
  } catch (const Error&) {
    return std::nullopt;
  }
  page.header_bytes = static_cast<int64_t>(reader.position());
  return page;
}

// A header is short, unless it has the least and the greatest of long strings.
std::optional<PageHeader> read_page_header(File& file, const ColumnChunk& chunk, int64_t offset) {
  const int64_t left = chunk.start + chunk.stored_bytes - offset;
  for (const int64_t size : {1 << 10, 16 << 10, 1 << 20}) {
    std::string bytes(std::clamp<int64_t>(left, 0, size), '\0');
    bytes.resize(file.read_fully(offset, bytes.data(), bytes.size()));
    if (const std::optional<PageHeader> page = parse_page_header(bytes)) {
      const bool is_sound = page->stored_bytes >= 0 && page->stored_bytes <= left &&
                            page->plain_bytes >= 0 &&
                            static_cast<double>(page->plain_bytes) <= chunk.plain_bytes;
      return is_sound ? page : std::nullopt;
    }
    if (left <= size) break;
  }
  return std::nullopt;
}

// The largest page as it is read, buffered and decompressed, and a copy of the dictionary.
double measure_pages(File& file, const ColumnChunk& chunk) {
  int64_t stored = 0, plain = 0, dictionary = 0, offset = chunk.start;
  for (int left = file.is_remote() ? kMostRemotePages : kMostLocalPages; left > 0; --left) {
    const std::optional<PageHeader> page = read_page_header(file, chunk, offset);
    if (!page) break;
    stored = std::max(stored, page->stored_bytes);
    if (page->plain_bytes != page->stored_bytes) plain = std::max(plain, page->plain_bytes);
    if (page->entries > 0) dictionary = page->plain_bytes;
    offset += page->header_bytes + page->stored_bytes;
  }
  return 2 * static_cast<double>(stored) + static_cast<double>(plain) +
         static_cast<double>(dictionary);
}

void add_pages(File& file, const ColumnChunk& chunk, RowGroupCosts& costs) {
  const double between_looks = chunk.plain_bytes * kValuesBetweenLooks / (chunk.values + 1);
  const double page = std::min(std::max(kUsualPageBytes, between_looks), chunk.plain_bytes);
  // Locally it is cheap to make sure of a long column, which may be a single page.
  if ((file.is_remote() ? page : chunk.plain_bytes) > kLargePageBytes) {
    const double measured = measure_pages(file, chunk);
    (measured > 2 * kLargePageBytes ? costs.measured_pages : costs.guessed_pages) += measured;
  } else {
    costs.guessed_pages += page + std::min(page, static_cast<double>(chunk.stored_bytes));
  }
}

void add_rows(File& file, const ColumnChunk& chunk, double rows, RowGroupCosts& costs) {
  constexpr double kLeastValueBytes = 8;
  double usual = kLeastValueBytes;
  double longest = 0;
  if (chunk.has_strings && (chunk.has_dictionary || chunk.shares_prefixes)) {
    longest = chunk.plain_bytes;
    const bool looks = !chunk.shares_prefixes && !file.is_remote();
    const auto page = looks ? read_page_header(file, chunk, chunk.start) : std::nullopt;
    if (page && page->entries > 0) {
      longest = static_cast<double>(page->plain_bytes);
      usual = std::max(usual, longest / static_cast<double>(page->entries));
    }
  }
  costs.usual_row += std::max(chunk.plain_bytes, usual * chunk.values) / rows;
  costs.repeated_strings += longest * chunk.values / rows;
}

}  // namespace

RowGroupCosts costs_of_row_group(File& file, std::string_view row_group,
                                 std::span<const size_t> columns) {
  double rows = 1;
  const std::vector<ColumnChunk> chunks = chunks_of(row_group, rows);
  const auto size = static_cast<int64_t>(file.size().value_or(0));
  RowGroupCosts costs;
  for (const size_t column : columns) {
    if (column >= chunks.size()) fail(Code::kDataLoss, "it has fewer columns than the schema");
    const ColumnChunk& chunk = chunks[column];
    if (chunk.stored_bytes < 0 || chunk.stored_bytes > size - chunk.start)
      fail(Code::kDataLoss, "column ", column, " lies outside the file");
    add_rows(file, chunk, rows, costs);
    add_pages(file, chunk, costs);
  }
  return costs;
}

}  // namespace feedline
