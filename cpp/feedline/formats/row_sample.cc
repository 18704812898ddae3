// Tells row sets apart by a few of their rows.
#include "feedline/formats/row_set.h"
#include "feedline/io/crc32c.h"
#include "feedline/value/objects.h"

namespace feedline {
namespace {

constexpr uint64_t kSampledRows = 64;
constexpr uint64_t kSampledBytes = 256 << 10;

class Sample {
 public:
  bool is_full() const { return bytes_ >= kSampledBytes; }
  uint32_t checksum() const { return checksum_; }

  void add(const Value& value) {
    for_each_leaf(value, [this](const Value& leaf) {
      if (const auto* ragged = leaf.get<Ragged>()) return add(ragged->values());
      if (is_object(leaf)) return;  // equal objects need not have equal bytes
      const Array array = leaf.as_array();
      if (array.dtype() != DType::kString) {
        return add_bytes({array.data(), array.size() * item_size(array.dtype())});
      }
      for (const Bytes& string : array.items<Bytes>()) add_bytes(string.view());
    });
  }

 private:
  void add_bytes(std::string_view bytes) {
    checksum_ = crc32c(bytes, checksum_ + 1);  // so that an empty string counts too
    bytes_ += bytes.size();
  }

  uint32_t checksum_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

uint32_t sample_checksum(const RowSet& rows) {
  Sample sample;
  const uint64_t count = std::min(rows.size(), kSampledRows);
  for (uint64_t i = 0; i < count && !sample.is_full(); ++i) {
    // In strides, so that the few which fit are spread over all, if rows are large.
    const uint64_t place = count < kSampledRows ? i : i * 21 % count;
    try {
      sample.add(rows.row(count == 1 ? 0 : place * (rows.size() - 1) / (count - 1)));
    } catch (const Error& error) {
      if (!error.is_fault_of_data()) throw;  // a bad row fails in its turn
    }
  }
  return sample.checksum();
}

}  // namespace feedline
