// The step that mixes the rows of a batch in pairs.
#include <algorithm>

#include "feedline/steps/steps.h"
#include "feedline/value/cast.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

// A worker is asked to help only with at least this many bytes of images.
constexpr size_t kBytesForAHelper = 1 << 20;

class MixUpStep final : public Step {
 public:
  MixUpStep(std::string key, std::string label, const MixUpOptions& options, Workers& workers)
      : keys_{std::move(key), std::move(label)}, options_(options), workers_(workers) {}

  Value apply(Value batch, const StepCall& call) const override {
    Value& image_column = converted_at(batch, keys_[0]);
    Value& label_column = converted_at(batch, keys_[1]);
    Array images =
        under_key(keys_[0], [&] { return array_with_rows(std::exchange(image_column, {})); });
    make_exclusive(images);
    const int64_t count = images.shape()[0];
    const std::span<Item> rows = rows_of(call.item, count);
    const Array labels = under_key(keys_[1], [&] { return checked(label_column, count, rows); });

    // A pair draws from its first row, so it does not matter which rank has it.
    const Random of_batch = call.item.random.split();
    std::vector<Random> draws;
    for (int64_t row = 0; row + 1 < count; row += 2) {
      draws.push_back(rows.empty() ? of_batch.child(row) : rows[row].random.split());
    }
    const Array soft(DType::kFloat32, {count, options_.num_classes});
    under_key(keys_[0], [&] { mix(images, labels.data<int64_t>(), soft, draws); });
    image_column = std::move(images);
    label_column = soft;
    return batch;
  }

  std::span<const std::string> keys() const override { return keys_; }

 private:
  // Empty if the batch was made earlier, or has since got other rows.
  static std::span<Item> rows_of(const Item& item, int64_t count) {
    auto* batch = item.get<PendingBatch>();
    return batch != nullptr && std::ssize(batch->rows) == count ? batch->rows : std::span<Item>();
  }

  Array checked(const Value& column, int64_t count, std::span<const Item> rows) const {
    const auto* given = column.get<Array>();
    if (given == nullptr || !is_integer(given->dtype()) ||
        std::cmp_not_equal(given->size(), count)) {
      reject("mix_up needs one integer label for each of ", count, " images, got ", column);
    }
    Array labels = exact_cast(*given, DType::kInt64);
    for (int64_t row = 0; row < count; ++row) {
      try {
        check_label(options_, labels.data<int64_t>()[row]);
      } catch (Error& error) {
        if (!rows.empty()) error.locate(rows[row].place());
        throw;
      }
    }
    return labels;
  }

  void mix(const Array& images, const int64_t* labels, const Array& soft,
           std::span<const Random> draws) const {
    const auto soft_at = [&](int64_t row) { return soft.row(row).data<float>(); };
    const size_t pairs = draws.size();
    const size_t shares = std::min(images.nbytes() / kBytesForAHelper + 1, pairs);
    workers_.for_each(shares, [&](size_t share) {
      for (size_t pair = pairs * share / shares; pair < pairs * (share + 1) / shares; ++pair) {
        const auto a = static_cast<int64_t>(2 * pair);
        const int64_t b = a + 1;
        mix_pair(options_, images.row(a), images.row(b), labels[a], labels[b], soft_at(a),
                 soft_at(b), draws[pair]);
      }
    });
    if (const int64_t last = images.shape()[0] - 1; last % 2 == 0) {
      keep_unmixed(options_, labels[last], soft_at(last));
    }
  }

  const std::array<std::string, 2> keys_;  // of the images and the labels
  const MixUpOptions options_;
  Workers& workers_;
};

}  // namespace

StepPtr mix_up_step(std::string key, std::string label, const MixUpOptions& options,
                    Workers& workers) {
  return std::make_unique<MixUpStep>(std::move(key), std::move(label), options, workers);
}

}  // namespace feedline
