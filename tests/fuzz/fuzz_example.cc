// With a spec, without one, alone or in a batch, a record gives the same values; and so it does
// after it has been written again.
#include "feedline/codecs/example/encoder.h"
#include "feedline/codecs/example/parser.h"
#include "feedline/value/rows.h"
#include "fuzzing.h"

namespace feedline {
namespace {

using Layout = FeatureSpec::Layout;

std::string contents(const Value& value) {
  const Array array = value.as_array();
  if (array.dtype() != DType::kString) return {array.data(), array.nbytes()};
  std::string joined;
  for (const Bytes& item : array.items<Bytes>()) joined += concat(item.size(), ":", item.view());
  return joined;
}

const ExampleParser& parser() {
  static const ExampleParser parser({
      {"a", Layout::kFixed, DType::kInt64, false, {}, Array::zeros(DType::kInt64, {})},
      {"b", Layout::kFixed, DType::kFloat32, false, {}, Array::zeros(DType::kFloat32, {})},
      {"c", Layout::kFixed, DType::kString, false, {2}, Array::zeros(DType::kString, {2})},
      {"d", Layout::kFixed, DType::kString, false, {}, Array::zeros(DType::kString, {})},
      {"tokens", Layout::kVarLen, DType::kInt64},
      {"a key of more than sixteen bytes", Layout::kSequence, DType::kFloat32, false, {2}},
  });
  return parser;
}

}  // namespace

void check(std::string_view bytes) {
  const Bytes record = Bytes::copy_of(bytes);
  Dict all;
  Dict some;
  const bool valid = succeeds([&] { all = parse_without_spec(record); });
  if (valid) {
    const Dict again = parse_without_spec(Bytes::copy_of(ExampleEncoder().encode(all)));
    require(*again.keys == *all.keys);
    require(std::ranges::equal(again.items, all.items, {}, contents, contents));
  }
  if (!succeeds([&] { some = parser().parse(record); })) return;
  require(valid);
  const Value row = row_of(parser().parse_all(std::vector<Bytes>(9, record)), 5);
  for (size_t i = 0; i < some.items.size(); ++i) {
    const std::string values = contents(some.items[i]);
    const Value* found = all.find((*some.keys)[i]);
    require(values == contents((*row.children())[i]));
    require(found == nullptr || contents(*found).empty() || contents(*found) == values);
  }
}

}  // namespace feedline
