// The finisher of the stages that work on sequences.
#pragma once

#include "feedline/engine/job.h"

namespace feedline {

// Makes a failure of an element that has no array with rows at `key`. That way the ordering thread
// can rely on it, and `skip_errors` can drop the element.
class SequenceCheck final : public Finisher {
 public:
  explicit SequenceCheck(std::string key) : key_(std::move(key)) {}

  void finish(Item& item, Value value, const Job& /*job*/) const override {
    const Value& sequence = value.at(key_);
    if (const auto* array = sequence.get<Array>(); array == nullptr || array->rank() == 0) {
      under_key(key_, [&] { reject("expected a sequence, got ", sequence); });
    }
    item.hold(std::move(value));
  }

 private:
  std::string key_;
};

}  // namespace feedline
