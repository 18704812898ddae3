#include "feedline/formats/tokens/token_rows.h"

#include "feedline/base/wait.h"
#include "feedline/formats/record_format.h"

namespace feedline::tokens {
namespace {

DType common_dtype(const std::vector<TokenFile>& files) {
  const DType dtype = files.at(0).dtype;
  for (const TokenFile& file : files) {
    if (file.dtype == dtype) continue;
    throw Error(Code::kInvalidArgument,
                concat("the file holds ", file.dtype, " tokens, but the first holds ", dtype),
                {.path = file.stamp.path});
  }
  return dtype;
}

std::vector<FileStamp> data_stamps(const std::vector<TokenFile>& files) {
  std::vector<FileStamp> stamps;
  stamps.reserve(files.size());
  for (const TokenFile& file : files) stamps.push_back(file.stamp);
  return stamps;
}

std::vector<FileStamp> index_stamps(const std::vector<TokenFile>& files) {
  std::vector<FileStamp> stamps;
  for (const TokenFile& file : files) {
    if (!file.sequences) {
      throw Error(Code::kInvalidArgument,
                  "the file has no index to divide it into sequences; pass a length",
                  {.path = file.stamp.path});
    }
    stamps.push_back(file.sequences->stamp);
  }
  return stamps;
}

class Windows final : public RowSet {
 public:
  Windows(std::vector<TokenFile> files, uint64_t length, uint64_t step, bool join_files)
      : files_(std::move(files)),
        data_(data_stamps(files_)),
        dtype_(common_dtype(files_)),
        shape_({static_cast<int64_t>(length)}),
        length_(length),
        step_(step),
        row_bytes_(length * item_size(dtype_)),
        join_files_(join_files) {
    uint64_t lost = 0;
    for (const TokenFile& file : files_) {
      const uint64_t count = windows_in(file.count());
      tokens_.add_file(file.count());
      windows_.add_file(count);
      lost += file.count() - (count == 0 ? 0 : (count - 1) * step + length);
    }
    if (!join_files && lost > length && lost > tokens_.total() / 100) {
      reject("windows of length ", length, " would leave out ", lost, " of ", tokens_.total(),
             " tokens, in the tails of the ", files_.size(),
             " files; pass join_files=True to let windows run across files");
    }
  }

  uint64_t size() const override {
    return join_files_ ? windows_in(tokens_.total()) : windows_.total();
  }
  uint64_t approx_row_bytes() const override { return row_bytes_; }

  Value row(uint64_t number) const override {
    Array window(dtype_, shape_);
    read(number, window.data());
    return window;
  }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    Array batch(dtype_, Shape{std::ssize(numbers)} + shape_);
    for (size_t i = 0; i < numbers.size(); ++i) {
      Interrupt::check();
      read(numbers[i], batch.data() + i * row_bytes_);
    }
    return batch;
  }

  std::optional<Place> place(uint64_t number) const override {
    const RowInFile start = start_of(number);
    return Place{files_[start.file].stamp.path, start.number / step_, offset_of(start)};
  }

  bool is_remote() const override { return data_.is_remote(); }

  void read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const override {
    for (const uint64_t number : numbers) {
      for_each_part(number, [&](RowInFile from, size_t bytes) {
        data_.read_early(from.file, offset_of(from), bytes, reads);
      });
    }
  }

 private:
  uint64_t windows_in(uint64_t tokens) const {
    return tokens < length_ ? 0 : (tokens - length_) / step_ + 1;
  }

  // The window's first token.
  RowInFile start_of(uint64_t number) const {
    if (join_files_) return tokens_.find(number * step_);
    const RowInFile window = windows_.find(number);
    return {window.file, window.number * step_};
  }

  uint64_t offset_of(RowInFile token) const {
    return files_[token.file].first_byte + token.number * item_size(dtype_);
  }

  // Calls `visit(first token, bytes)` for each file that the window has tokens of.
  template <class Visit>
  void for_each_part(uint64_t number, const Visit& visit) const {
    RowInFile from = start_of(number);
    for (uint64_t left = length_; left > 0; from = {from.file + 1, 0}) {
      const uint64_t count = std::min(left, files_[from.file].count() - from.number);
      if (count > 0) visit(from, count * item_size(dtype_));
      left -= count;
    }
  }

  void read(uint64_t number, char* to) const {
    for_each_part(number, [&](RowInFile from, size_t bytes) {
      at_position(files_[from.file].stamp.path, {from.number / step_, offset_of(from)},
                  [&] { data_.read(from.file, offset_of(from), to, bytes); });
      to += bytes;
    });
  }

  std::vector<TokenFile> files_;
  IndexedFiles data_;
  RowNumbering tokens_;
  RowNumbering windows_;  // of those that stay within a file
  DType dtype_;
  Shape shape_;
  uint64_t length_;
  uint64_t step_;
  uint64_t row_bytes_;
  bool join_files_;
};

class Sequences final : public RowSet {
 public:
  explicit Sequences(std::vector<TokenFile> files)
      : files_(std::move(files)),
        data_(data_stamps(files_)),
        indexes_(index_stamps(files_)),
        dtype_(common_dtype(files_)) {
    for (const TokenFile& file : files_) {
      numbering_.add_file(file.sequences->count);
      total_bytes_ += file.stamp.size;
    }
  }

  uint64_t size() const override { return numbering_.total(); }
  uint64_t approx_row_bytes() const override {
    return total_bytes_ / std::max<uint64_t>(size(), 1);
  }

  Value row(uint64_t number) const override {
    const RowInFile row = numbering_.find(number);
    const Extent extent = look_up(row);
    Array sequence(dtype_, {extent.length});
    at_position(files_[row.file].stamp.path, {row.number, extent.offset},
                [&] { data_.read(row.file, extent.offset, sequence.data(), sequence.nbytes()); });
    sequence.set_varlen(true);
    return sequence;
  }

  std::optional<Place> place(uint64_t number) const override {
    const RowInFile row = numbering_.find(number);
    return Place{files_[row.file].stamp.path, row.number};
  }

  bool is_remote() const override { return data_.is_remote(); }

  // Only the index tells where the tokens lie, so this waits for its entries.
  void read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const override {
    std::vector<RowInFile> rows;
    rows.reserve(numbers.size());
    for (const uint64_t number : numbers) rows.push_back(numbering_.find(number));
    for (const auto [file, row] : rows) {
      const uint64_t at = files_[file].sequences->length_at(row);
      indexes_.read_early(file, at, sizeof(Extent::length), reads);
    }
    for (const auto [file, row] : rows) {
      const uint64_t at = files_[file].sequences->offset_at(row);
      indexes_.read_early(file, at, sizeof(Extent::offset), reads);
    }
    reads.start();
    const EarlyReads::InUse in_use(&reads);
    for (const RowInFile row : rows) {
      try {
        const Extent extent = look_up(row);
        data_.read_early(row.file, extent.offset, extent.length * item_size(dtype_), reads);
      } catch (const Error& error) {
        if (error.code == Code::kCancelled) throw;  // any other comes again, in the row's turn
      }
    }
  }

 private:
  struct Extent {
    uint64_t offset = 0;  // in bytes
    uint32_t length = 0;  // in tokens
  };

  Extent look_up(RowInFile row) const {
    const SequenceIndex& index = *files_[row.file].sequences;
    const uint64_t size = files_[row.file].stamp.size;
    return at_position(index.stamp.path, {row.number, index.length_at(row.number)}, [&] {
      Extent extent;
      indexes_.read(row.file, index.length_at(row.number), reinterpret_cast<char*>(&extent.length),
                    sizeof extent.length);
      indexes_.read(row.file, index.offset_at(row.number), reinterpret_cast<char*>(&extent.offset),
                    sizeof extent.offset);
      if (extent.offset > size || extent.offset % item_size(dtype_) != 0 ||
          extent.length * item_size(dtype_) > size - extent.offset) {
        fail(Code::kDataLoss, "the index is damaged: it puts ", extent.length, " tokens at byte ",
             extent.offset, " of ", size);
      }
      return extent;
    });
  }

  std::vector<TokenFile> files_;
  IndexedFiles data_;
  IndexedFiles indexes_;
  RowNumbering numbering_;
  DType dtype_;
  uint64_t total_bytes_ = 0;
};

}  // namespace

RowSetPtr windows(std::vector<TokenFile> files, uint64_t length, uint64_t step, bool join_files) {
  return std::make_shared<Windows>(std::move(files), length, step, join_files);
}

RowSetPtr sequences(std::vector<TokenFile> files) {
  return std::make_shared<Sequences>(std::move(files));
}

}  // namespace feedline::tokens
