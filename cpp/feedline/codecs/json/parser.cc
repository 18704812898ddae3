#include "feedline/codecs/json/parser.h"

#include <algorithm>
#include <map>

#include "feedline/codecs/json/scalars.h"
#include "feedline/codecs/json/selection.h"
#include "feedline/value/stack.h"
#include "feedline/value/utf8.h"

namespace feedline::json {
namespace {

using Layout = FeatureSpec::Layout;

[[noreturn]] void refuse_missing(const Node& root) {
  std::vector<std::string_view> keys;
  root.for_each_child([&](const Node& member) {
    if (member.kind != Node::Kind::kNull) keys.push_back(member.key);
  });
  reject("the value is missing or null, and has no default_value; the object has ",
         quote_all(keys));
}

// Lists of lists with as many axes as `shape` must have just that shape.
void check_nesting(const Selection& values, const Shape& shape) {
  const std::vector<int64_t>& lengths = values.lengths();
  if (lengths.size() != shape.rank() || std::ranges::equal(lengths, shape)) return;
  reject("expected the shape ", shape, ", got lists of the shape ", Shape(std::span(lengths)));
}

void write_fixed(const FeatureSpec& spec, const Selection& values, const Node& root, char* to) {
  const size_t count = spec.shape.count();
  if (values.is_missing()) {
    if (!spec.fallback) refuse_missing(root);
    return copy_items(spec.dtype, spec.fallback->data(), to, count);
  }
  if (values.size() != count) {
    reject("expected ", count, " values for the shape ", spec.shape, ", got ", values.size());
  }
  check_nesting(values, spec.shape);
  values.write(spec.dtype, to);
  if (spec.is_text) make_text({reinterpret_cast<Bytes*>(to), count});
}

// The value of a feature whose first axis varies.
Array read_varying(const FeatureSpec& spec, const Selection& values) {
  Array flat = values.is_missing() ? Array(spec.dtype, {0}) : values.to_array(spec.dtype);
  if (spec.is_text) make_text(flat.items<Bytes>());
  flat.set_varlen(spec.layout == Layout::kVarLen);
  if (spec.layout == Layout::kVarLen) return flat;
  const Shape shape = (Shape{-1} + spec.shape).resolved(flat.size());
  if (flat.size() > 0) check_nesting(values, shape);
  return flat.reshaped(shape);
}

// Pads with the spec's default, if it has one.
Value padded_rows(const FeatureSpec& spec, std::span<const Value> rows) {
  Array batch = stack(rows, {.padding = &kZeroPadding}).as_array();
  if (!spec.fallback) return batch;
  batch = batch.copy();
  for (size_t i = 0; i < rows.size(); ++i) {
    const Array row = batch.row(static_cast<int64_t>(i));
    const size_t used = rows[i].get<Array>()->size();
    copy_strided(spec.dtype, {static_cast<int64_t>(row.size() - used)}, {0}, spec.fallback->data(),
                 row.data() + used * item_size(spec.dtype));
  }
  return batch;
}

// A default stands among JSON's strings, and so is text wherever it can be.
Array as_json_strings(const Array& fallback) {
  Array strings = fallback.copy();
  for (Bytes& string : strings.items<Bytes>()) {
    if (is_utf8(string.view())) string.set_kind(Bytes::Kind::kText);
  }
  return strings;
}

// One feature of a batch, as it is parsed. The spec must outlive it.
class Column {
 public:
  Column(const FeatureSpec& spec, size_t rows) : spec_(&spec) {
    if (spec.layout == Layout::kFixed) {
      fixed_ = Array::zeros(spec.dtype, Shape{static_cast<int64_t>(rows)} + spec.shape);
    } else {
      varying_.assign(rows, read_varying(spec, Selection(nullptr)));
    }
  }

  void set(size_t row, const Selection& values, const Node& root) {
    if (spec_->layout != Layout::kFixed) {
      varying_[row] = read_varying(*spec_, values);
      return;
    }
    const size_t row_bytes = spec_->shape.count() * item_size(spec_->dtype);
    write_fixed(*spec_, values, root, fixed_.data() + row * row_bytes);
  }

  Value finish() const {
    if (spec_->layout == Layout::kFixed) return fixed_;
    if (varying_.empty()) reject("the batch has no rows");
    return spec_->layout == Layout::kVarLen ? stack(varying_) : padded_rows(*spec_, varying_);
  }

 private:
  const FeatureSpec* spec_;
  Array fixed_;
  std::vector<Value> varying_;
};

class Parser final : public RecordParser {
 public:
  explicit Parser(std::vector<FeatureSpec> specs)
      : specs_(std::move(specs)), keys_(make_keys(keys_of(specs_))) {
    for (FeatureSpec& spec : specs_) {
      wanted_.add(concat(spec.key, "/", kBase64Key));
      if (spec.fallback && spec.dtype == DType::kString)
        spec.fallback = as_json_strings(*spec.fallback);
    }
  }

  Dict parse(const Bytes& record) const override {
    Dict features = {keys_, {}};
    features.items.reserve(specs_.size());
    Selection values;
    for_each_spec(record, values, [&](size_t i, const Node& root) {
      if (specs_[i].layout != Layout::kFixed) {
        features.items.emplace_back(read_varying(specs_[i], values));
        return;
      }
      Array array(specs_[i].dtype, specs_[i].shape);
      write_fixed(specs_[i], values, root, array.data());
      features.items.emplace_back(std::move(array));
    });
    return features;
  }

  Batches batches() const override {
    const bool pads = std::ranges::count(specs_, Layout::kSequence, &FeatureSpec::layout) > 0;
    return pads ? Batches::kPadded : Batches::kStacked;
  }

  Dict parse_batch(std::span<const Bytes> records, RowFailures& failures) const override {
    std::vector<Column> columns;
    columns.reserve(specs_.size());
    for (const FeatureSpec& spec : specs_) columns.emplace_back(spec, records.size());
    Selection values;
    for (size_t row = 0; row < records.size(); ++row) {
      try {
        for_each_spec(records[row], values,
                      [&](size_t i, const Node& root) { columns[i].set(row, values, root); });
      } catch (const Error& error) {
        failures.push_back({row, error});
      }
    }
    Dict features = {keys_, {}};
    for (const Column& column : columns) features.items.push_back(column.finish());
    return features;
  }

 private:
  // Calls `visit(number of the spec, root)` with `values` set to what that spec's path leads to.
  template <class Visit>
  void for_each_spec(const Bytes& record, Selection& values, const Visit& visit) const {
    const Document document(record.view(), wanted_);
    const Node& root = document.root();
    GapBudget budget;
    for (size_t i = 0; i < specs_.size(); ++i) {
      under_key(specs_[i].key, [&] {
        values.reset(&root);
        values.follow(specs_[i].key, budget);
        visit(i, root);
      });
    }
  }

  std::vector<FeatureSpec> specs_;
  Keys keys_;
  KeyTree wanted_;
};

void find_features(const Selection& objects, const std::string& prefix, GapBudget& budget,
                   std::map<std::string, Array>& found) {
  objects.for_each_member(budget, [&](std::string_view name, Selection& values) {
    const std::string key = concat(prefix, name);
    try {
      values.flatten(budget);
      if (values.holds_objects()) return find_features(values, key + "/", budget, found);
      std::optional<DType> dtype = values.natural_dtype();
      if (dtype == DType::kFloat32 || (dtype == DType::kInt64 && values.has_gaps())) {
        dtype = DType::kFloat64;
      }
      found[key] = dtype ? values.to_array(*dtype) : Array(DType::kFloat32, {0});
    } catch (const Error&) {
      found[key] = Array(DType::kBool, {0});
    }
  });
}

}  // namespace

ParserPtr make_parser(std::vector<FeatureSpec> specs) {
  return std::make_shared<Parser>(std::move(specs));
}

Dict features_of(std::string_view text) {
  GapBudget budget;
  std::map<std::string, Array> found;
  const Document document(text);
  find_features(Selection(&document.root()), "", budget, found);
  std::vector<std::string> keys;
  std::vector<Value> values;
  for (auto& [key, array] : found) {
    keys.push_back(key);
    values.emplace_back(std::move(array));
  }
  return {make_keys(std::move(keys)), std::move(values)};
}

}  // namespace feedline::json
