#include "feedline/ops/bytes/bytes.h"

#include "feedline/codecs/example/tensor_proto.h"
#include "feedline/formats/plain_formats.h"
#include "feedline/memory/prefetch.h"
#include "feedline/ops/image_context.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

Array as_strings(const Value& input) {
  Array strings = even_array(input);
  if (strings.dtype() != DType::kString) reject("expected bytes, got ", input);
  return strings;
}

// Stacks what `decode` gives for each string; `empty` is the dtype if there are none.
template <class Decode>
Value decode_each(const Value& input, DType empty, const Decode& decode) {
  if (const auto* bytes = input.get<Bytes>()) return decode(*bytes);
  const Array strings = as_strings(input);
  std::vector<Value> decoded;
  for (const Bytes& item : strings.items<Bytes>()) decoded.emplace_back(decode(item));
  const Array flat = decoded.empty() ? Array(empty, {0}) : stack(decoded).as_array();
  Array result = flat.reshaped(strings.shape() + flat.shape().without_first());
  result.set_varlen(strings.varlen());
  return result;
}

class DecodeRaw final : public Op {
 public:
  DecodeRaw(DType dtype, const Shape& shape) : dtype_(dtype), shape_(shape) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Array strings = as_strings(input);
    const std::span<const Bytes> items = strings.items<Bytes>();
    const size_t size = items.empty() ? 0 : items.front().size();
    Array result = call.allocate_result(dtype_, strings.shape() + shape_for(items));
    for (size_t i = 0; i < items.size(); ++i) {
      if (items[i].size() != size) {
        reject("cannot stack raw strings of ", size, " and ", items[i].size(), " bytes");
      }
      const Bytes& later = items[std::min(i + rows_to_prefetch(size), items.size() - 1)];
      if (dtype_ == DType::kBool) {
        copy_raw(dtype_, items[i].view(), result.data() + i * size);
      } else {
        copy_and_prefetch(items[i].data(), size, result.data() + i * size, later.data());
      }
    }
    result.set_varlen(strings.varlen());
    return result;
  }

  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    const auto* strings = column.get<Array>();
    if (strings == nullptr || strings->dtype() != DType::kString) return std::nullopt;
    const std::span<const Bytes> items = strings->items<Bytes>();
    const auto differs = [&](const Bytes& item) { return item.size() != items.front().size(); };
    if (std::ranges::any_of(items, differs)) return std::nullopt;
    OpCall call;
    return apply(column, call);
  }

 private:
  Shape shape_for(std::span<const Bytes> items) const {
    if (items.empty()) return std::ranges::count(shape_, -1) > 0 ? shape_.resolved(0) : shape_;
    const size_t size = items.front().size();
    if (size % item_size(dtype_) != 0) reject(size, " bytes are no whole number of ", dtype_);
    return shape_.resolved(size / item_size(dtype_));
  }

  DType dtype_;
  Shape shape_;
};

class DecodeTensor final : public Op {
 public:
  explicit DecodeTensor(std::optional<DType> expected) : expected_(expected) {}

  Value apply(const Value& input, OpCall& /*call*/) const override {
    return decode_each(input, expected_.value_or(DType::kFloat32), [this](const Bytes& message) {
      Array tensor = decode_tensor_proto(message);
      if (expected_ && tensor.dtype() != expected_) {
        reject("the tensor holds ", tensor.dtype(), ", but ", *expected_, " was asked for");
      }
      return tensor;
    });
  }

 private:
  std::optional<DType> expected_;
};

class ReadFile final : public Op {
 public:
  explicit ReadFile(StorePtr store) : store_(std::move(store)) {}

  Value apply(const Value& input, OpCall& call) const override {
    if (Trail* trail = trail_of(call)) trail->events.emplace_back(Trail::Load{this});
    return decode_each(input, DType::kString, [this](const Bytes& name) {
      return Bytes(read_whole_file(std::string(name.view()), store_));
    });
  }

  const StorePtr& store() const { return store_; }

 private:
  StorePtr store_;
};

}  // namespace

OpPtr make_decode_raw(DType dtype, const Shape& shape) {
  return std::make_shared<DecodeRaw>(dtype, shape);
}

OpPtr make_decode_tensor(std::optional<DType> expected) {
  return std::make_shared<DecodeTensor>(expected);
}

OpPtr make_read_file(StorePtr store) { return std::make_shared<ReadFile>(std::move(store)); }

bool is_read_file(const Op& op) { return dynamic_cast<const ReadFile*>(&op) != nullptr; }

MediaFile open_media_file(const Op& read_file, const Value& name) {
  const auto* path = name.get<Bytes>();
  if (path == nullptr) reject("expected the name of one media file, got ", name);
  auto file =
      open_file(std::string(path->view()), dynamic_cast<const ReadFile&>(read_file).store());
  if (!file->size()) reject("a media file is read out of order, so it cannot be a pipe");
  if (file->size() == 0) reject("the file has no bytes");
  return MediaFile(std::move(file));
}

}  // namespace feedline
