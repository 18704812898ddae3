#include "feedline/ops/fusion.h"

#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/bytes/bytes.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/normalize.h"

namespace feedline {
namespace {

template <class Kind>
using Ptr = std::shared_ptr<const Kind>;

class SharedCanvas final : public Op {
 public:
  // `decode` is null if the input is pixels already.
  SharedCanvas(Ptr<DecodeImage> decode, std::vector<Ptr<GeometryOp>> edits)
      : decode_(std::move(decode)), edits_(std::move(edits)) {}

  Value apply(const Value& input, OpCall& call) const override {
    Canvas canvas = decode_ ? decode_->open(input, call.is_mask) : Canvas(as_pixels(input));
    for (const auto& op : edits_) op->edit(canvas, call);
    return canvas.render(std::bind_front(&OpCall::allocate_result, &call));
  }

 private:
  Ptr<DecodeImage> decode_;
  std::vector<Ptr<GeometryOp>> edits_;
};

// No faster than the two ops apart, but it can name the file that holds a bad image.
class DecodeFile final : public Op {
 public:
  DecodeFile(OpPtr read, OpPtr decode) : read_(std::move(read)), decode_(std::move(decode)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Value contents = read_->apply(input, call);
    try {
      return decode_->apply(contents, call);
    } catch (Error& error) {
      if (const auto* name = input.get<Bytes>()) error.place.path = name->view();
      throw;
    }
  }

 private:
  OpPtr read_;
  OpPtr decode_;
};

class NormalizeChannelsFirst final : public Op {
 public:
  NormalizeChannelsFirst(Ptr<Normalize> normalize, Ptr<Transpose> transpose)
      : normalize_(std::move(normalize)), transpose_(std::move(transpose)) {}

  Value apply(const Value& input, OpCall& call) const override {
    // A mask is only transposed, and an array with too few axes is for `Transpose` to refuse.
    if (call.is_mask || as_pixels(input).rank() < transpose_->axes().rank()) {
      return transpose_->apply(input, call);
    }
    return normalize_->apply_channels_first(as_pixels(input), call);
  }

 private:
  Ptr<Normalize> normalize_;
  Ptr<Transpose> transpose_;
};

// Takes the first of `ops` if it is of that kind; else null.
template <class Kind>
Ptr<Kind> take(std::span<const OpPtr>& ops) {
  Ptr<Kind> op = ops.empty() ? nullptr : std::dynamic_pointer_cast<const Kind>(ops.front());
  if (op) ops = ops.subspan(1);
  return op;
}

// Each of these takes a run from the front of `ops` and gives its fused op; or takes none.

OpPtr take_shared_canvas(std::span<const OpPtr>& ops) {
  std::span<const OpPtr> rest = ops;
  auto decode = take<DecodeImage>(rest);
  std::vector<Ptr<GeometryOp>> edits;
  while (auto edit = take<GeometryOp>(rest)) edits.push_back(std::move(edit));
  if (edits.empty()) return nullptr;
  ops = rest;
  return std::make_shared<SharedCanvas>(std::move(decode), std::move(edits));
}

OpPtr take_decode_file(std::span<const OpPtr>& ops) {
  std::span<const OpPtr> rest = ops;
  OpPtr read = take<Op>(rest);
  if (!is_read_file(*read)) return nullptr;
  OpPtr decode = take_shared_canvas(rest);
  if (!decode) decode = take<DecodeImage>(rest);
  if (!decode) return nullptr;
  ops = rest;
  return std::make_shared<DecodeFile>(std::move(read), std::move(decode));
}

OpPtr take_normalize_channels_first(std::span<const OpPtr>& ops) {
  std::span<const OpPtr> rest = ops;
  auto normalize = take<Normalize>(rest);
  auto transpose = take<Transpose>(rest);
  if (!normalize || !transpose) return nullptr;
  if (transpose->axes() != Shape{2, 0, 1} && transpose->axes() != Shape{0, 3, 1, 2}) return nullptr;
  ops = rest;
  return std::make_shared<NormalizeChannelsFirst>(std::move(normalize), std::move(transpose));
}

}  // namespace

std::vector<FusedOp> fuse(const std::vector<OpPtr>& ops) {
  std::vector<FusedOp> fused;
  for (std::span<const OpPtr> rest = ops; !rest.empty();) {
    const size_t before = rest.size();
    OpPtr op = take_shared_canvas(rest);
    if (!op) op = take_decode_file(rest);
    if (!op) op = take_normalize_channels_first(rest);
    if (!op) op = take<Op>(rest);
    fused.push_back({std::move(op), before - rest.size()});
  }
  return fused;
}

}  // namespace feedline
