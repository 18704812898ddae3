// The input is a JSON line. Each path that a survey finds in it is followed, and `pack` makes a
// well-formed record of it or none.
#include "feedline/codecs/example/parser.h"
#include "feedline/codecs/json/example_maker.h"
#include "feedline/codecs/json/parser.h"
#include "fuzzing.h"

namespace feedline {

void check(std::string_view bytes) {
  Dict found;
  if (!succeeds([&] { found = json::features_of(bytes); })) return;
  for (size_t i = 0; i < found.items.size(); ++i) {
    const DType dtype = found.items[i].as_array().dtype();
    if (dtype == DType::kBool || dtype == DType::kFloat64) continue;
    const std::string& key = (*found.keys)[i];
    const ParserPtr parser = json::make_parser({{key, FeatureSpec::Layout::kVarLen, dtype}});
    succeeds([&] { require(parser->parse(Bytes::copy_of(bytes)).items[0].as_array().varlen()); });
  }
  Bytes record;
  const bool made = succeeds([&] { record = Bytes::copy_of(json::ExampleMaker().make(bytes)); });
  if (made && found.items.size() > 1) parse_without_spec(record);
}

}  // namespace feedline
