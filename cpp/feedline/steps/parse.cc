// Steps that turn a record into a dict.

#include "feedline/steps/steps.h"
#include "feedline/value/objects.h"

namespace feedline {
namespace {

void merge_into(Dict& target, Dict features, std::string_view clash) {
  std::vector<std::string> keys = *target.keys;
  for (const std::string& key : *features.keys) {
    if (target.find(key) != nullptr) {
      throw Error(Code::kInvalidArgument, std::string(clash), {.key = key});
    }
    keys.push_back(key);
  }
  std::move(features.items.begin(), features.items.end(), std::back_inserter(target.items));
  target.keys = make_keys(std::move(keys));
}

// Takes the entry `old` out of whichever dict holds it, and adds `features` to that dict.
bool splice(Value& element, const Value* old, Dict& features) {
  std::vector<Value>* children = element.children();
  for (size_t i = 0; children != nullptr && i < children->size(); ++i) {
    Value& child = (*children)[i];
    if (&child != old) {
      if (splice(child, old, features)) return true;
      continue;
    }
    auto* dict = element.get<Dict>();
    if (dict == nullptr) return false;
    std::vector<std::string> keys = *dict->keys;
    keys.erase(keys.begin() + static_cast<ptrdiff_t>(i));
    children->erase(children->begin() + static_cast<ptrdiff_t>(i));
    dict->keys = make_keys(std::move(keys));
    merge_into(*dict, std::move(features), "a feature has the key of another entry of the element");
    return true;
  }
  return false;
}

class ParseStep final : public Step {
 public:
  ParseStep(ParserPtr parser, std::string key) : parser_(std::move(parser)), key_(std::move(key)) {}

  Value apply(Value input, const StepCall& call) const override {
    Value& records = converted_at(input, key_);
    Dict features = parse(records, call.item);
    if (!splice(input, &records, features)) records = std::move(features);
    return input;
  }

  bool takes_columns() const override {
    return parser_ && parser_->batches() == RecordParser::Batches::kStacked;
  }

  std::optional<Value> apply_to_columns(const Value& columns,
                                        const ColumnCall& call) const override {
    Value result = columns;
    Value& entry = result.at(key_);
    const auto* records = entry.get<Array>();
    if (records == nullptr || records->dtype() != DType::kString || records->rank() != 1)
      return std::nullopt;
    Dict features = parser_->parse_batch(records->items<Bytes>(), call.failures);
    if (!splice(result, &entry, features)) entry = std::move(features);
    return result;
  }

 private:
  // A batch of records is taken too, as tf.data's users parse after batching.
  Dict parse(const Value& records, const Item& item) const {
    const auto* batch = records.get<Array>();
    if (parser_ && parser_->batches() != RecordParser::Batches::kNone && batch != nullptr &&
        batch->dtype() == DType::kString && batch->rank() == 1) {
      try {
        return parser_->parse_all(batch->items<Bytes>());
      } catch (Error& error) {
        if (error.place.record) locate_row(error, *error.place.record, item);
        throw;
      }
    }
    const auto* record = records.get<Bytes>();
    if (record == nullptr)
      reject("a parser needs a serialised record or JSON text, but got ", records);
    return parser_ ? parser_->parse(*record) : parse_without_spec(*record);
  }

  // A row's origin is known only right after the batch: a step in between may have moved the rows.
  void locate_row(Error& error, uint64_t row, const Item& item) const {
    error.place.record.reset();
    const auto* batch = item.get<PendingBatch>();
    if (batch != nullptr && StepList::of(item).front() == this) {
      error.locate(batch->rows[row].place());
    } else {
      error.reason = concat("in row ", row, ", ", error.reason);
    }
  }

  ParserPtr parser_;
  std::string key_;
};

class ParseSequenceStep final : public Step {
 public:
  explicit ParseSequenceStep(std::shared_ptr<const SequenceParser> parser)
      : parser_(std::move(parser)) {}

  Value apply(Value input, const StepCall& /*call*/) const override {
    auto [context, lists] = parser_->parse(input.as_bytes());
    merge_into(context, std::move(lists), "a context feature and a feature list share this key");
    return {std::move(context)};
  }

 private:
  std::shared_ptr<const SequenceParser> parser_;
};

}  // namespace

StepPtr parse_step(ParserPtr parser, std::string key) {
  return std::make_unique<ParseStep>(std::move(parser), std::move(key));
}

StepPtr parse_sequence_step(std::shared_ptr<const SequenceParser> parser) {
  return std::make_unique<ParseSequenceStep>(std::move(parser));
}

}  // namespace feedline
