// Ops that make features of a table's cells. Each works item by item, on an array of any shape.
#pragma once

#include "feedline/ops/features/vocabulary.h"
#include "feedline/ops/op.h"

namespace feedline {

// To these two, an integer is its decimal text.
OpPtr make_hash(uint64_t buckets, uint32_t seed);
OpPtr make_lookup(std::shared_ptr<const Vocabulary> vocabulary, std::optional<int64_t> fallback);

// With `is_fractional`, integers become float64 first, as in NumPy.
OpPtr make_clip(long double low, long double high, bool is_fractional);
OpPtr make_log1p();

template <class Offer>
void list_feature_ops(const Offer& offer) {
  offer("hash_op", make_hash);
  offer("lookup", make_lookup);
  offer("log1p", make_log1p);
}

}  // namespace feedline
