// One feature of a batch of records, as it is parsed.
#pragma once

#include "feedline/codecs/example/feature.h"
#include "feedline/codecs/example/spec.h"

namespace feedline {

// Collects the values of `rows` Features, given in order. The spec must outlive it.
class FeatureColumn {
 public:
  FeatureColumn(const FeatureSpec& spec, size_t rows);

  // For a fixed feature, the array that is being filled.
  const Array& values() const { return values_; }

  // Rejects a wrong kind or count. A fixed feature without a kind takes its default, if it has one.
  void set(size_t row, const Feature& feature, const Buffer& owner);

  // Ends a row that failed half way, so that the next can follow.
  void abandon(size_t row) {
    if (spec_->layout != FeatureSpec::Layout::kFixed) lengths_.resize(row + 1);
  }

  // With a first axis for the rows.
  Value finish_batch() const;
  // The only row, without that axis.
  Value finish_single() const;

 private:
  void append(const Feature& feature, const Buffer& owner);
  // Makes text of these items of `values_`, or rejects them.
  void check_text(size_t start, size_t count);
  Array used_values() const;
  Array padded() const;

  const FeatureSpec* spec_;
  size_t rows_;
  size_t width_;  // the values in `shape`
  Array values_;
  // For the layouts that vary:
  size_t used_ = 0;
  std::vector<int64_t> lengths_;
};

}  // namespace feedline
