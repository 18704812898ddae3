#include "feedline/codecs/example/survey.h"

#include "feedline/value/footprint.h"

namespace feedline {
namespace {

constexpr int64_t kSampleValues = 8;

bool says_nothing(const Array& sample) {
  return sample.size() == 0 ||
         (sample.dtype() == DType::kString && sample.data<Bytes>()->size() == 0);
}

FeatureTally& tally_of(std::map<std::string, FeatureTally, std::less<>>& tallies,
                       std::string_view key) {
  const auto known = tallies.find(key);
  return known != tallies.end() ? known->second : tallies[std::string(key)];
}

}  // namespace

void Span::add(uint64_t value) {
  least = count++ == 0 ? value : std::min(least, value);
  most = std::max(most, value);
}

void FeatureTally::add(const Array& values) {
  if (values.dtype() == DType::kFloat64) {
    ++no_kind;
    return;
  }
  kinds.insert(values.dtype());
  if (values.size() == 0) {
    ++empty;
    return;
  }
  lengths.add(values.size());
  if (!says_nothing(sample)) return;
  Value first = values.rows(0, std::min(values.shape()[0], kSampleValues));
  Detacher().detach(first);
  sample = first.as_array();
}

void Survey::add(const Bytes& record) {
  const Contents contents = contents_of(record);
  ++payloads[static_cast<size_t>(contents.payload)];
  record_bytes.add(record.size());
  for (const auto& [key, values] : contents.features) tally_of(features, key).add(values);
  for (const auto& [key, steps] : contents.lists) {
    FeatureTally& tally = tally_of(lists, key);
    tally.steps.add(steps.size());
    for (const Array& values : steps) tally.add(values);
  }
}

}  // namespace feedline
