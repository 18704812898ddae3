#include "feedline/formats/tar/outlines.h"

namespace feedline::tar {
namespace {

class OutlineCursor final : public RecordCursor {
 public:
  OutlineCursor(Input input, std::vector<Outline> outlines, std::string path)
      : input_(std::move(input)), outlines_(std::move(outlines)), path_(std::move(path)) {}

  bool next(Record& record) override {
    if (given_ == outlines_.size()) return false;
    Outline outline = std::move(outlines_[given_++]);
    record = std::move(outline.record);
    if (record.damage) return true;
    at_position(path_, record.position, [&] {
      for (const auto [field, offset, size] : outline.extents) {
        input_.seek(offset);
        outline.fields[field].data = input_.take(size);
      }
    });
    record.bytes = pack_sample(outline.key, outline.fields);
    return true;
  }

 private:
  Input input_;
  std::vector<Outline> outlines_;
  std::string path_;
  size_t given_ = 0;
};

}  // namespace

std::unique_ptr<RecordCursor> outline_cursor(Input input, std::vector<Outline> outlines,
                                             std::string path) {
  return std::make_unique<OutlineCursor>(std::move(input), std::move(outlines), std::move(path));
}

}  // namespace feedline::tar
