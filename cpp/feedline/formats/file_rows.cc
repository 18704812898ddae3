// A row set with a whole file in each row.
#include "feedline/formats/plain_formats.h"
#include "feedline/formats/row_set.h"

namespace feedline {
namespace {

class FileRows final : public RowSet {
 public:
  FileRows(std::vector<std::string> paths, uint64_t approx_file_bytes)
      : paths_(std::move(paths)), approx_file_bytes_(approx_file_bytes) {}

  uint64_t size() const override { return paths_.size(); }
  uint64_t approx_row_bytes() const override { return approx_file_bytes_; }

  Value row(uint64_t number) const override {
    return Bytes(read_whole_file(paths_[number], nullptr));
  }

  // The row's own number as the record tells files of one base name apart, as `split` needs.
  std::optional<Place> place(uint64_t number) const override {
    return Place{.path = paths_[number], .record = number};
  }

 private:
  std::vector<std::string> paths_;
  uint64_t approx_file_bytes_;
};

}  // namespace

RowSetPtr file_rows(std::vector<std::string> paths, uint64_t approx_file_bytes) {
  return std::make_shared<FileRows>(std::move(paths), approx_file_bytes);
}

}  // namespace feedline
