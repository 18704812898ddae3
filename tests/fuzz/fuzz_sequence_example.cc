// A list has as many steps with a spec as without one.
#include "feedline/codecs/example/sequence_parser.h"
#include "feedline/value/rows.h"
#include "fuzzing.h"

namespace feedline {

void check(std::string_view bytes) {
  using Layout = FeatureSpec::Layout;
  static const SequenceParser everything({}, {});
  static const SequenceParser some(
      std::vector<FeatureSpec>{{"a", Layout::kVarLen, DType::kInt64}},
      std::vector<FeatureSpec>{{"xy", Layout::kSequence, DType::kFloat32, false, {2}, {}, true},
                               {"words", Layout::kVarLen, DType::kString},
                               {"marks", Layout::kSequence, DType::kInt64, false, {}, {}, true}});
  const Bytes record = Bytes::copy_of(bytes);
  Dict all;
  Dict asked;
  const bool parsed_all = succeeds([&] { all = everything.parse(record).second; });
  if (!succeeds([&] { asked = some.parse(record).second; }) || !parsed_all) return;
  for (size_t i = 0; i < asked.items.size(); ++i) {
    const Value* found = all.find((*asked.keys)[i]);
    require(row_count(asked.items[i]) == (found != nullptr ? row_count(*found) : 0));
  }
}

}  // namespace feedline
