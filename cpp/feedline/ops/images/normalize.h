// The op that gives each channel a mean of 0 and a standard deviation of 1.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// (x - mean) / deviation along the last axis. Integers are first divided by their largest value.
class Normalize final : public Op {
 public:
  struct Channel {
    double mean;
    double deviation;
  };

  // A single channel stands for any number of them. `dtype` is a float type.
  Normalize(std::vector<Channel> channels, DType dtype);

  Value apply(const Value& input, OpCall& call) const override;
  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override;

  // The same, with [..., height, width, channels] written as [..., channels, height, width].
  Array apply_channels_first(const Array& image, OpCall& call) const;

 private:
  // Reads [frames, pixels, channels], and writes that or, if `planar`, [frames, channels, pixels].
  void write(const Array& from, const Array& to, bool planar) const;
  void check_input(const Array& image) const;

  std::vector<Channel> channels_;
  DType dtype_;
  Array table_;  // [channels, 256]: the result for each level of a uint8 sample
};

}  // namespace feedline
