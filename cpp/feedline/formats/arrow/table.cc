#include "feedline/formats/arrow/table.h"

#include <algorithm>

#include "feedline/formats/arrow/batches.h"
#include "feedline/formats/arrow/columns.h"
#include "feedline/value/footprint.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class ArrowRows final : public RowSet {
 public:
  ArrowRows(ArrowField field, std::vector<ArrowOwned<ArrowArray>> batches)
      : field_(std::move(field)), batches_(std::move(batches)), starts_{0} {
    for (const ArrowArray& batch : batches_.all()) starts_.push_back(starts_.back() + batch.length);
    row_bytes_ = sampled_row_bytes();
  }

  uint64_t size() const override { return starts_.back(); }
  uint64_t approx_row_bytes() const override { return row_bytes_; }
  Value row(uint64_t number) const override { return row_of(columns({&number, 1}), 0); }
  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    return columns(numbers);
  }

 private:
  Value columns(std::span<const uint64_t> numbers) const {
    std::vector<ArrowRun> runs;
    runs.reserve(numbers.size());
    for (const uint64_t number : numbers) {
      const size_t batch = batch_of(number);
      const auto row = static_cast<int64_t>(number - starts_[batch]);
      runs.push_back({&batches_.all()[batch], row, row + 1});
    }
    return arrow_columns(field_, runs);
  }

  // A binary search without branches, which random rows would mispredict.
  size_t batch_of(uint64_t number) const {
    size_t first = 0;
    for (size_t count = starts_.size(); count > 1; count -= count / 2)
      first += starts_[first + count / 2] <= number ? count / 2 : 0;
    return first;
  }

  uint64_t sampled_row_bytes() const {
    const uint64_t samples = std::min<uint64_t>(size(), 8);
    std::vector<uint64_t> numbers;
    numbers.reserve(samples);
    for (uint64_t i = 0; i < samples; ++i) numbers.push_back(i * (size() / samples));
    try {
      return samples > 0 ? (footprint(columns(numbers)) - footprint(columns({}))) / samples : 0;
    } catch (const Error&) {
      return 0;  // that row will fail again in its turn
    }
  }

  ArrowField field_;
  ArrowBatches batches_;
  std::vector<uint64_t> starts_;  // the number of each batch's first row, then the total
  uint64_t row_bytes_ = 0;
};

}  // namespace

RowSetPtr arrow_rows(ArrowArrayStream& stream, const ArrowOptions& options) {
  const auto check = [&stream](int status) {
    if (status == 0) return;
    const char* reason = stream.get_last_error(&stream);
    reject("cannot take the table's rows: ", reason != nullptr ? reason : "it gives no reason");
  };
  ArrowOwned<ArrowSchema> schema;
  check(stream.get_schema(&stream, schema.get()));
  ArrowField field = ArrowField::of(*schema.get(), options);
  std::vector<ArrowOwned<ArrowArray>> batches;
  while (true) {
    ArrowOwned<ArrowArray> batch;
    check(stream.get_next(&stream, batch.get()));
    if (!batch) return std::make_shared<ArrowRows>(std::move(field), std::move(batches));
    batches.push_back(std::move(batch));
  }
}

}  // namespace feedline
