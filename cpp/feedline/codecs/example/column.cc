#include "feedline/codecs/example/column.h"

#include "feedline/value/stack.h"
#include "feedline/value/utf8.h"

namespace feedline {

using Layout = FeatureSpec::Layout;

FeatureColumn::FeatureColumn(const FeatureSpec& spec, size_t rows)
    : spec_(&spec),
      rows_(rows),
      width_(spec.shape.count()),
      values_(spec.dtype, spec.layout == Layout::kFixed
                              ? Shape{static_cast<int64_t>(rows)} + spec.shape
                              : Shape{0}) {}

void FeatureColumn::set(size_t row, const Feature& feature, const Buffer& owner) {
  feature.require(spec_->dtype);
  if (spec_->layout != Layout::kFixed) return append(feature, owner);
  if (!feature.kind() && spec_->fallback) {
    char* to = values_.data() + row * width_ * item_size(spec_->dtype);
    return copy_items(spec_->dtype, spec_->fallback->data(), to, width_);
  }
  if (const size_t count = feature.decode(owner, values_, row * width_); count != width_) {
    reject("the feature has ", count, " values, but the shape ", spec_->shape, " needs ", width_);
  }
  if (spec_->is_text) check_text(row * width_, width_);
}

void FeatureColumn::check_text(size_t start, size_t count) {
  make_text(values_.items<Bytes>().subspan(start, count), "the dtype 'string' gives the bytes");
}

void FeatureColumn::append(const Feature& feature, const Buffer& owner) {
  const size_t count = feature.count();
  if (count % width_ != 0) {
    reject("the feature has ", count, " values, which is no multiple of the ", width_,
           " in the shape ", spec_->shape);
  }
  if (used_ + count > values_.size()) {
    // Guess that the rows to come are like those so far, but never trust one outlier far.
    const size_t needed = used_ + count;
    const size_t guess = needed * rows_ / (lengths_.size() + 1);
    Array larger(spec_->dtype,
                 {static_cast<int64_t>(std::min(guess + (guess - needed) / 4, 8 * needed))});
    copy_items(spec_->dtype, values_.data(), larger.data(), used_);
    values_ = std::move(larger);
  }
  feature.decode(owner, values_, used_);
  if (spec_->is_text) check_text(used_, count);
  used_ += count;
  lengths_.push_back(static_cast<int64_t>(count / width_));
}

Array FeatureColumn::used_values() const {
  return values_.reshaped(Shape{static_cast<int64_t>(used_ / width_)} + spec_->shape);
}

Array FeatureColumn::padded() const {
  const int64_t longest = lengths_.empty() ? 0 : std::ranges::max(lengths_);
  const DType dtype = spec_->dtype;
  Array result = Array::zeros(dtype, Shape{std::ssize(lengths_), longest} + spec_->shape);
  const size_t size = item_size(dtype);
  const char* from = values_.data();
  char* to = result.data();
  for (const int64_t length : lengths_) {
    copy_items(dtype, from, to, length * width_);
    for (size_t i = length * width_; spec_->fallback && i < longest * width_; ++i) {
      copy_items(dtype, spec_->fallback->data(), to + i * size, 1);
    }
    from += length * width_ * size;
    to += longest * width_ * size;
  }
  if (spec_->is_text) make_text(result.items<Bytes>());
  return result;
}

Value FeatureColumn::finish_batch() const {
  if (spec_->layout == Layout::kFixed) return values_;
  if (spec_->layout == Layout::kSequence) return padded();
  return Ragged(used_values(), splits_of(lengths_));
}

Value FeatureColumn::finish_single() const {
  if (spec_->layout == Layout::kFixed) return values_.reshaped(spec_->shape);
  Array values = used_values();
  values.set_varlen(spec_->layout == Layout::kVarLen);
  return values;
}

}  // namespace feedline
