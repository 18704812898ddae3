#include "feedline/codecs/example/sequence_parser.h"

#include "feedline/codecs/example/column.h"
#include "feedline/codecs/example/contents.h"

namespace feedline {
namespace {

using Layout = FeatureSpec::Layout;
using Steps = std::vector<std::string_view>;

// The Feature messages of each list, all checked to be well-formed.
std::map<std::string_view, Steps> find_lists(std::string_view record) {
  std::map<std::string_view, Steps> lists;
  Feature feature;
  for_each_entry(record, kFeatureListsField, [&](std::string_view key, std::string_view entry) {
    Steps& steps = lists[key] = {};
    for_each_field(entry, 2, [&](std::string_view list) {
      for_each_field(list, 1, [&](std::string_view step) {
        feature.read(step);
        feature.count();
        steps.push_back(step);
      });
    });
  });
  return lists;
}

Value parse_steps(const FeatureSpec& spec, const Steps& steps, const Buffer& owner) {
  FeatureColumn column(spec, steps.size());
  Feature feature;
  for (size_t step = 0; step < steps.size(); ++step) {
    try {
      feature.read(steps[step]);
      column.set(step, feature, owner);
    } catch (Error& error) {
      error.reason = concat("in step ", step, ", ", error.reason);
      throw;
    }
  }
  return column.finish_batch();
}

DType kind_of(const Steps& steps) {
  Feature feature;
  for (const std::string_view step : steps) {
    feature.read(step);
    if (const std::optional<DType> kind = feature.kind()) return *kind;
  }
  return DType::kFloat32;
}

Dict parse_all_lists(const Bytes& record) {
  std::map<std::string_view, Value> parsed;
  for (const auto& list : find_lists(record.view())) {
    const FeatureSpec spec = {.key = "", .layout = Layout::kVarLen, .dtype = kind_of(list.second)};
    parsed[list.first] =
        under_key(list.first, [&] { return parse_steps(spec, list.second, record.owner()); });
  }
  return dict_of(std::move(parsed));
}

}  // namespace

SequenceParser::SequenceParser(Specs context, Specs lists)
    : parse_all_(!context && !lists),
      context_(std::move(context).value_or(std::vector<FeatureSpec>())),
      steps_(std::move(lists).value_or(std::vector<FeatureSpec>())),
      keys_(make_keys(keys_of(steps_))) {
  for (FeatureSpec& step : steps_) {
    if (step.layout == Layout::kSequence) step.layout = Layout::kFixed;
  }
}

std::pair<Dict, Dict> SequenceParser::parse(const Bytes& record) const {
  Dict context = parse_all_ ? parse_without_spec(record) : context_.parse(record);
  return {std::move(context), expecting("a SequenceExample", record, [&] {
            return parse_all_ ? parse_all_lists(record) : parse_lists(record);
          })};
}

Dict SequenceParser::parse_lists(const Bytes& record) const {
  std::map<std::string_view, Steps> lists = find_lists(record.view());
  Dict parsed = {keys_, {}};
  for (const FeatureSpec& step : steps_) {
    parsed.items.push_back(under_key(step.key, [&] {
      if (step.layout == Layout::kFixed && !step.allow_missing && !lists.contains(step.key)) {
        refuse_missing("feature list", record.view(), kFeatureListsField,
                       "allow_missing is not set");
      }
      return parse_steps(step, lists[step.key], record.owner());
    }));
  }
  return parsed;
}

}  // namespace feedline
