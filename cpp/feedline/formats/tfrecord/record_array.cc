#include "feedline/formats/tfrecord/record_array.h"

#include "feedline/base/wait.h"
#include "feedline/formats/extent_rows.h"
#include "feedline/formats/tfrecord/reader.h"

namespace feedline {
namespace {

std::vector<uint64_t> record_offsets(std::unique_ptr<File> file, const std::string& path) {
  TFRecordCursor cursor(std::move(file), {}, {.path = path});
  kTFRecordFraming.require_plain(cursor.compression(), path);
  std::vector<uint64_t> offsets = {0};
  while (cursor.skip()) offsets.push_back(cursor.position().offset);
  return offsets;
}

class RecordArray final : public ExtentRows {
 public:
  using ExtentRows::ExtentRows;

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    Array records(DType::kString, {std::ssize(numbers)});
    for (size_t i = 0; i < numbers.size(); ++i) {
      Interrupt::check();
      records.data<Bytes>()[i] = std::move(*row(numbers[i]).get<Bytes>());
    }
    return records;
  }

 private:
  Value decode(Buffer framed) const override {
    const std::string_view payload = checked_payload(framed.view());
    return Bytes(std::move(framed), payload);
  }
};

}  // namespace

const Framing kTFRecordFraming = {"FLINDEX1", kRecordFraming, "read_tfrecords", record_offsets};

RowSetPtr record_array(ExtentIndexes files) {
  return std::make_shared<RecordArray>(std::move(files));
}

}  // namespace feedline
