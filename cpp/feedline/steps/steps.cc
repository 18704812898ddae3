#include "feedline/steps/steps.h"

#include <algorithm>

#include "feedline/engine/batch_columns.h"
#include "feedline/value/footprint.h"
#include "feedline/value/rows.h"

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
    Value& records = input.at(key_);
    Dict features = parse(records, call.item);
    if (!splice(input, &records, features)) records = std::move(features);
    return input;
  }

  bool works_on_batches() const override {
    return parser_ && parser_->batches() == RecordParser::Batches::kStacked;
  }
  Value apply_to_batch(Value batch) const override {
    if (batch.at(key_).get<Bytes>() != nullptr) reject("not a batch");
    Item none;
    return apply(std::move(batch), {none});
  }

 private:
  // A batch of records is taken too, as tf.data's users parse after batching.
  Dict parse(const Value& records, const Item& item) const {
    const auto* batch = records.get<Array>();
    if (parser_ && batch != nullptr && batch->dtype() == DType::kString && batch->rank() == 1) {
      try {
        return parser_->parse_all(batch->items<Bytes>());
      } catch (Error& error) {
        if (error.place.record) locate_row(error, *error.place.record, item);
        throw;
      }
    }
    const auto* record = records.get<Bytes>();
    if (record == nullptr) reject("parse_example needs a serialised record, but got ", records);
    return parser_ ? parser_->parse(*record) : parse_without_spec(*record);
  }

  // A row's origin is known only right after the batch: a step in between may have moved the rows.
  void locate_row(Error& error, uint64_t row, const Item& item) const {
    error.place.record.reset();
    const auto* group = item.get<Group>();
    if (group != nullptr && item.owed->front() == this) {
      error.locate(group->rows[row].place());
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

void require_size_of_an_image(Size mask, const std::vector<Size>& images) {
  if (images.empty() || std::ranges::find(images, mask) != images.end()) return;
  reject("a mask of ", mask, " pixels cannot be cropped along with an image of ", images.front(),
         "; first resize both to one height and width");
}

class MapStep final : public Step {
 public:
  MapStep(OpPtr op, std::vector<MapTarget> targets)
      : op_(std::move(op)), targets_(std::move(targets)) {}

  Value apply(Value input, const StepCall& step) const override {
    const Random start = step.item.random;
    std::vector<Size> cropped_images;
    for (const MapTarget& target : targets_) {
      const std::function<Array(DType, const Shape&)> in_batch =
          [&step, &target](DType dtype, const Shape& shape) {
            std::optional<Array> place = step.columns->claim(target.key, step.row, dtype, shape);
            return place ? std::move(*place) : Array(dtype, shape);
          };
      OpCall call = {start, target.is_mask, step.columns != nullptr ? &in_batch : nullptr};
      Value& value = input.at(target.key);
      value = under_key(target.key, [&] { return op_->apply(value, call); });
      step.item.random = call.random;
      if (!call.cropped_from) continue;
      if (target.is_mask) {
        under_key(target.key,
                  [&] { require_size_of_an_image(*call.cropped_from, cropped_images); });
      } else {
        cropped_images.push_back(*call.cropped_from);
      }
    }
    return input;
  }

  bool works_on_batches() const override { return op_->takes_columns(); }
  Value apply_to_batch(Value batch) const override {
    for (const MapTarget& target : targets_) {
      Value& column = batch.at(target.key);
      std::optional<Value> result = op_->apply_to_column(column);
      if (!result) reject("not a batch op");
      column = std::move(*result);
    }
    return batch;
  }

 private:
  OpPtr op_;
  std::vector<MapTarget> targets_;
};

template <class Function>
class FunctionStep final : public Step {
 public:
  explicit FunctionStep(Function function) : function_(std::move(function)) {}
  Value apply(Value input, const StepCall& /*call*/) const override {
    return function_(std::move(input));
  }

 private:
  Function function_;
};

template <class Function>
StepPtr step_of(Function function) {
  return std::make_unique<FunctionStep<Function>>(std::move(function));
}

}  // namespace

StepPtr parse_step(ParserPtr parser, std::string key) {
  return std::make_unique<ParseStep>(std::move(parser), std::move(key));
}

StepPtr parse_sequence_step(std::shared_ptr<const SequenceParser> parser) {
  return std::make_unique<ParseSequenceStep>(std::move(parser));
}

StepPtr map_step(OpPtr op, std::vector<MapTarget> targets) {
  return std::make_unique<MapStep>(std::move(op), std::move(targets));
}

StepPtr filter_step(OpPtr predicate) {
  return step_of([predicate = std::move(predicate)](Value input) {
    OpCall call;
    Tuple kept;
    if (*predicate->apply(input, call).as_array().data<bool>()) {
      kept.items.push_back(std::move(input));
    }
    return kept;
  });
}

StepPtr unbatch_step(std::string only) {
  return step_of([only = std::move(only)](const Value& input) {
    const Value& parent = input.at(only);
    Tuple rows = {std::vector<Value>(under_key(only, [&] { return row_count(parent); }))};
    Detacher detacher;
    for (size_t i = 0; i < rows.items.size(); ++i) {
      detacher.detach(rows.items[i] = row_of(parent, static_cast<int64_t>(i)));
    }
    return rows;
  });
}

StepPtr share_step(uint64_t index, uint64_t count) {
  return step_of([index, count](const Value& batch) {
    const auto rows = static_cast<uint64_t>(row_count(batch));
    if (rows % count != 0) reject("a batch of ", rows, " rows cannot be split ", count, " ways");
    const auto share = static_cast<int64_t>(rows / count);
    const auto begin = static_cast<int64_t>(index) * share;
    return slice_rows(batch, begin, begin + share);
  });
}

StepPtr require_sequence_step(std::string key) {
  return step_of([key = std::move(key)](Value input) {
    const Value& sequence = input.at(key);
    const auto* array = sequence.get<Array>();
    if (array == nullptr || array->rank() == 0) {
      under_key(key, [&] { reject("expected a sequence, got ", sequence); });
    }
    return input;
  });
}

}  // namespace feedline
