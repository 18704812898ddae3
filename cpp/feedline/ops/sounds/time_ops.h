// The random ops along time, whose draws `DecodeAudio` can make ahead of decoding.
#pragma once

#include "feedline/codecs/sound/info.h"
#include "feedline/ops/op.h"

namespace feedline {

class RandomSpeed final : public Op {
 public:
  static constexpr int64_t kUnchanged = 1000;  // speeds are in thousandths

  explicit RandomSpeed(const std::vector<double>& factors);

  int64_t draw(OpCall& call) const { return speeds_[call.random.split().below(speeds_.size())]; }

  Value apply(const Value& input, OpCall& call) const override;
  bool is_random() const override { return true; }

 private:
  std::vector<int64_t> speeds_;
};

class RandomSlice final : public Op {
 public:
  explicit RandomSlice(int64_t length) : length_(length) {}

  sound::Range draw(OpCall& call, int64_t total) const;

  Value apply(const Value& input, OpCall& call) const override;
  bool is_random() const override { return true; }

 private:
  int64_t length_;
};

}  // namespace feedline
