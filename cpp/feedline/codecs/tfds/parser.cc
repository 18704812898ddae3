#include "feedline/codecs/tfds/parser.h"

#include <map>

#include "feedline/codecs/example/parser.h"
#include "feedline/codecs/tfds/stored.h"
#include "feedline/codecs/tfds/tensor_bytes.h"
#include "feedline/value/cast.h"
#include "feedline/value/rows.h"

namespace feedline::tfds {
namespace {

using Encoding = Leaf::Encoding;

DType stored_dtype(const Leaf& leaf) {
  if (leaf.encoding != Encoding::kNone || leaf.dtype == DType::kString) return DType::kString;
  return is_float(leaf.dtype) ? DType::kFloat32 : DType::kInt64;
}

// An encoded tensor with several unknown sizes has its shape stored beside it.
bool has_stored_shape(const Leaf& leaf) {
  const bool raw = leaf.encoding == Encoding::kBytes || leaf.encoding == Encoding::kZlib;
  return raw && std::ranges::count(leaf.shape, -1) > 1;
}

Array filled(const Array& filler, const Shape& shape) {
  Array array(filler.dtype(), shape);
  copy_strided(array.dtype(), {static_cast<int64_t>(array.size())}, {0}, filler.data(),
               array.data());
  return array;
}

Array decode_images(const Leaf& leaf, const Array& files) {
  if (files.size() == 0) return {leaf.dtype, files.shape() + unknown_as_zero(leaf.shape)};
  Array pixels = leaf.decode_image(files);
  if (leaf.dtype != DType::kFloat32) return pixels;
  return array_of_raw({pixels.data(), pixels.nbytes()}, DType::kFloat32,
                      pixels.shape().first(pixels.rank() - 1) + Shape{1});
}

class LeafReader {
 public:
  LeafReader(Leaf leaf, std::vector<FeatureSpec>& specs)
      : leaf_(std::move(leaf)),
        stored_(has_stored_shape(leaf_) ? leaf_.key + "/value" : leaf_.key, stored_dtype(leaf_),
                leaf_.sequences, leaf_.encoding == Encoding::kNone ? leaf_.shape : Shape(),
                leaf_.filler.has_value(), specs) {
    if (!has_stored_shape(leaf_)) return;
    const Shape sizes = {static_cast<int64_t>(leaf_.shape.rank())};
    shapes_.emplace(leaf_.key + "/shape", DType::kInt64, leaf_.sequences, sizes,
                    leaf_.filler.has_value(), specs);
  }

  const Leaf& leaf() const { return leaf_; }
  bool is_stacked() const { return stored_.is_fixed() && leaf_.encoding == Encoding::kNone; }

  Value read(const Dict& parsed) const {
    return under_key(leaf_.key, [&]() -> Value {
      if (leaf_.filler && stored_.is_absent(parsed)) {
        return filled(*leaf_.filler, unknown_as_zero(leaf_.shape));
      }
      return stored_.nested(decode(parsed), parsed);
    });
  }

 private:
  Value decode(const Dict& parsed) const {
    const Array values = stored_.values(parsed);
    if (leaf_.encoding == Encoding::kNone) return cast(values, leaf_.dtype);
    if (leaf_.encoding == Encoding::kImage) return decode_images(leaf_, values);
    const TensorBytes tensor = {leaf_.dtype, leaf_.shape, leaf_.encoding == Encoding::kZlib};
    if (!shapes_) return tensor.decode(values, nullptr);
    const Array shapes = shapes_->values(parsed);
    return tensor.decode(values, &shapes);
  }

  Leaf leaf_;
  StoredArray stored_;
  std::optional<StoredArray> shapes_;
};

// Two leaves that lie in the same sequence, `depth` sequences down.
struct Siblings {
  size_t first;
  size_t second;
  size_t depth;
};

// Pairs each leaf with the first one of each sequence that it lies in.
std::vector<Siblings> find_siblings(const std::vector<LeafReader>& readers) {
  std::map<std::pair<std::string_view, size_t>, size_t> firsts;
  std::vector<Siblings> siblings;
  for (size_t index = 0; index < readers.size(); ++index) {
    const Leaf& leaf = readers[index].leaf();
    if (std::ranges::count(leaf.shape, 0) > 0) continue;  // no values, so no length either
    for (size_t depth = 0; depth < leaf.sequence_keys.size(); ++depth) {
      const auto [first, is_new] = firsts.try_emplace({leaf.sequence_keys[depth], depth}, index);
      if (!is_new) siblings.push_back({first->second, index, depth});
    }
  }
  return siblings;
}

// The `row_splits` of a sequence that lies inside `depth` others.
std::span<const int64_t> splits_at(const Value& value, size_t depth) {
  const Ragged& ragged = *value.get<Ragged>();
  return depth == 1 ? ragged.row_splits.items<int64_t>() : splits_at(ragged.values(), depth - 1);
}

class TreeParser final : public RecordParser {
 public:
  TreeParser(Value skeleton, std::vector<LeafReader> readers, std::vector<FeatureSpec> specs)
      : skeleton_(std::move(skeleton)),
        readers_(std::move(readers)),
        siblings_(find_siblings(readers_)),
        parser_(std::move(specs)) {}

  Dict parse(const Bytes& record) const override {
    std::vector<Value> leaves = read_leaves(parser_.parse(record));
    for (const Siblings& pair : siblings_) check_lengths(leaves, pair);
    return element_of(std::move(leaves));
  }

  // Only leaves of fixed shapes are stacked, and those cannot disagree.
  Batches batches() const override {
    const bool stacked = std::ranges::all_of(readers_, &LeafReader::is_stacked);
    return stacked ? Batches::kStacked : Batches::kNone;
  }
  Dict parse_batch(std::span<const Bytes> records, RowFailures& failures) const override {
    return element_of(read_leaves(parser_.parse_batch(records, failures)));
  }

 private:
  std::vector<Value> read_leaves(const Dict& parsed) const {
    std::vector<Value> leaves;
    leaves.reserve(readers_.size());
    for (const LeafReader& reader : readers_) leaves.push_back(reader.read(parsed));
    return leaves;
  }

  // A wrong width in features.json shows only here: the values would fill another number of steps.
  void check_lengths(const std::vector<Value>& leaves, const Siblings& pair) const {
    const Value& first = leaves[pair.first];
    const Value& second = leaves[pair.second];
    const std::string& first_key = readers_[pair.first].leaf().key;
    under_key(readers_[pair.second].leaf().key, [&] {
      if (pair.depth == 0 && row_count(first) != row_count(second)) {
        reject("it has ", row_count(second), " steps, but ", quote(first_key),
               " of the same sequence has ", row_count(first),
               "; features.json may give a wrong shape for one of them");
      }
      if (pair.depth > 0 &&
          !std::ranges::equal(splits_at(first, pair.depth), splits_at(second, pair.depth))) {
        reject("its inner sequences differ in length from those of ", quote(first_key));
      }
    });
  }

  Dict element_of(std::vector<Value> leaves) const {
    Value element = skeleton_;
    auto next = leaves.begin();
    for_each_leaf(element, [&](Value& leaf) { leaf = std::move(*next++); });
    return std::move(*element.get<Dict>());
  }

  Value skeleton_;
  std::vector<LeafReader> readers_;
  std::vector<Siblings> siblings_;
  ExampleParser parser_;
};

}  // namespace

ParserPtr make_parser(Value skeleton, std::vector<Leaf> leaves) {
  std::vector<FeatureSpec> specs;
  std::vector<LeafReader> readers;
  readers.reserve(leaves.size());
  for (Leaf& leaf : leaves) readers.emplace_back(std::move(leaf), specs);
  return std::make_shared<TreeParser>(std::move(skeleton), std::move(readers), std::move(specs));
}

}  // namespace feedline::tfds
