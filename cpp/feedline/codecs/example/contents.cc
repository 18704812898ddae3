#include "feedline/codecs/example/contents.h"

#include <array>

#include "feedline/codecs/example/feature.h"

namespace feedline {
namespace {

// The messages of feature.h, and `kText` for a key.
enum class Message : uint8_t {
  kRecord,
  kFeatures,
  kEntry,
  kLists,
  kListEntry,
  kSteps,
  kFeature,
  kText,
};

std::optional<Message> type_of_field(Message parent, uint32_t number) {
  using enum Message;
  constexpr std::array<std::array<std::optional<Message>, 2>, 6> kFields = {{
      {kFeatures, kLists},  // of kRecord, and so on in the order above
      {kEntry},
      {kText, kFeature},
      {kListEntry},
      {kText, kSteps},
      {kFeature},
  }};
  return number <= 2 ? kFields[static_cast<size_t>(parent)][number - 1] : std::nullopt;
}

bool has_unknown_in_feature(std::string_view feature) {
  constexpr std::array kUnpacked = {WireType::kLength, WireType::kFixed32, WireType::kVarint};
  FieldReader lists(feature);
  for (Field list; lists.next(list);) {
    if (list.type != WireType::kLength || list.number > kUnpacked.size()) return true;
    FieldReader values(list.bytes);
    for (Field value; values.next(value);) {
      if (!value.is(1) && !value.is(1, kUnpacked[list.number - 1])) return true;
    }
  }
  return false;
}

bool has_unknown_fields(std::string_view bytes, Message message) {
  if (message == Message::kText) return false;
  if (message == Message::kFeature) return has_unknown_in_feature(bytes);
  FieldReader reader(bytes);
  for (Field field; reader.next(field);) {
    const std::optional<Message> type = type_of_field(message, field.number);
    if (!type || field.type != WireType::kLength || has_unknown_fields(field.bytes, *type)) {
      return true;
    }
  }
  return false;
}

Contents parse(const Bytes& record) {
  Contents contents;
  Feature feature;
  const auto values = [&] {
    return feature.kind() ? feature.values(record.owner()) : Array(DType::kFloat64, {0});
  };
  for_each_entry(record.view(), kFeaturesField, [&](std::string_view key, std::string_view entry) {
    feature.read_entry(entry);
    contents.features[key] = values();
  });
  for_each_field(record.view(), kFeatureListsField, [&](std::string_view /*map*/) {
    contents.payload = PayloadKind::kSequenceExample;
  });
  for_each_entry(record.view(), kFeatureListsField, [&](auto key, std::string_view entry) {
    std::vector<Array>& steps = contents.lists[key] = {};
    for_each_field(entry, 2, [&](std::string_view list) {
      for_each_field(list, 1, [&](std::string_view step) {
        feature.read(step);
        steps.push_back(values());
      });
    });
  });
  contents.has_unknown_fields = has_unknown_fields(record.view(), Message::kRecord);
  return contents;
}

// Another message has no Feature with a kind; and it has unknown fields, or nested messages that
// were taken for keys.
bool is_accident(const Contents& contents) {
  const auto is_message = [](std::string_view key) { return key.starts_with('\n'); };
  bool suspect = contents.has_unknown_fields;
  for (const auto& [key, values] : contents.features) {
    if (values.dtype() != DType::kFloat64) return false;
    suspect |= is_message(key);
  }
  for (const auto& [key, steps] : contents.lists) {
    if (!steps.empty()) return false;
    suspect |= is_message(key);
  }
  return suspect;
}

}  // namespace

Contents contents_of(const Bytes& record) {
  try {
    Contents contents = parse(record);
    if (!is_accident(contents)) return contents;
  } catch (const Error& error) {
    if (error.code != Code::kInvalidArgument) throw;
  }
  Contents other;
  other.payload = PayloadKind::kOther;
  return other;
}

}  // namespace feedline
