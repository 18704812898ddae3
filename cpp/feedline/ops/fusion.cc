#include "feedline/ops/fusion.h"

#include <algorithm>
#include <span>
#include <utility>

#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/bytes/bytes.h"
#include "feedline/ops/image_context.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/image_op.h"
#include "feedline/ops/images/normalize.h"
#include "feedline/ops/images/random_erasing.h"
#include "feedline/ops/sounds/sounds.h"
#include "feedline/ops/videos/decode_video.h"

namespace feedline {
namespace {

template <class Kind>
using Ptr = std::shared_ptr<const Kind>;

class SharedPicture final : public ImageOp {
 public:
  explicit SharedPicture(std::vector<Ptr<ImageOp>> ops) : ops_(std::move(ops)) {}

  void edit(Picture& picture) const override {
    for (const auto& op : ops_) op->edit(picture);
  }

  bool is_random() const override { return std::ranges::any_of(ops_, &Op::is_random); }

 private:
  std::vector<Ptr<ImageOp>> ops_;
};

// No faster than the two ops apart, but it can name the file that holds a bad image or sound.
// `read` is null if `decode` opens the file itself.
class DecodeFile final : public Op {
 public:
  DecodeFile(OpPtr read, OpPtr decode) : read_(std::move(read)), decode_(std::move(decode)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Value contents = read_ ? read_->apply(input, call) : input;
    try {
      return decode_->apply(contents, call);
    } catch (Error& error) {
      if (const auto* name = input.get<Bytes>()) error.place.path = name->view();
      throw;
    }
  }

  bool is_random() const override { return decode_->is_random(); }

 private:
  OpPtr read_;
  OpPtr decode_;
};

// Writes the result once, and erases in it where it lies. `erasing` or `transpose` may be null.
class NormalizeAndFinish final : public Op {
 public:
  NormalizeAndFinish(Ptr<Normalize> normalize, Ptr<RandomErasing> erasing, Ptr<Transpose> transpose)
      : normalize_(std::move(normalize)),
        erasing_(std::move(erasing)),
        transpose_(std::move(transpose)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Random random = erasing_ ? call.random.split() : Random();
    if (is_for_mask(call)) return transpose_ ? transpose_->apply(input, call) : input;
    const Array image = even_pixels(input);
    // An array with too few axes is for `Transpose` to refuse.
    if (transpose_ && image.rank() < transpose_->axes().rank())
      return transpose_->apply(input, call);
    Array result = transpose_ ? normalize_->apply_channels_first(image, call)
                              : normalize_->apply(input, call).as_array();
    if (erasing_) erasing_->erase(result, image.shape(), transpose_ != nullptr, random);
    if (Trail* trail = trail_of(call); trail != nullptr && transpose_) {
      trail->events.emplace_back(Trail::Permute{transpose_.get()});
    }
    return result;
  }

  bool is_random() const override { return erasing_ != nullptr; }

  // A column of images is a stack of frames.
  bool takes_columns() const override { return !erasing_; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    const auto* images = column.get<Array>();
    if (images == nullptr || images->rank() <= transpose_->axes().rank()) return std::nullopt;
    OpCall call;
    return apply(column, call);
  }

 private:
  Ptr<Normalize> normalize_;
  Ptr<RandomErasing> erasing_;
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

OpPtr take_shared_picture(std::span<const OpPtr>& ops, std::vector<Ptr<ImageOp>> run = {}) {
  while (auto op = take<ImageOp>(ops)) run.push_back(std::move(op));
  if (run.size() <= 1) return run.empty() ? nullptr : run.front();
  return std::make_shared<SharedPicture>(std::move(run));
}

OpPtr take_decode_file(std::span<const OpPtr>& ops) {
  std::span<const OpPtr> rest = ops.subspan(1);
  if (!is_read_file(*ops.front()) || !take<DecodeImage>(rest)) return nullptr;
  OpPtr read = take<Op>(ops);
  return std::make_shared<DecodeFile>(std::move(read), take_shared_picture(ops));
}

OpPtr take_sound_file(std::span<const OpPtr>& ops) {
  std::span<const OpPtr> rest = ops.subspan(1);
  OpPtr decode = is_read_file(*ops.front()) ? take_sound_decoding(rest) : nullptr;
  if (!decode) return nullptr;
  return std::make_shared<DecodeFile>(std::exchange(ops, rest).front(), std::move(decode));
}

OpPtr take_video_file(std::span<const OpPtr>& ops) {
  const OpPtr& read = ops.front();
  if (!is_read_file(*read)) return nullptr;
  std::span<const OpPtr> rest = ops.subspan(1);
  const auto video = take<DecodeVideo>(rest);
  OpPtr decode =
      video ? take_shared_picture(rest, {video->behind(read)}) : take_duration_behind(read, rest);
  if (!decode) return nullptr;
  ops = rest;
  return std::make_shared<DecodeFile>(nullptr, std::move(decode));
}

Ptr<Transpose> take_channels_first(std::span<const OpPtr>& ops) {
  std::span<const OpPtr> rest = ops;
  auto transpose = take<Transpose>(rest);
  if (!transpose) return nullptr;
  if (transpose->axes() != Shape{2, 0, 1} && transpose->axes() != Shape{0, 3, 1, 2}) return nullptr;
  ops = rest;
  return transpose;
}

OpPtr take_normalize_and_finish(std::span<const OpPtr>& ops) {
  auto normalize = take<Normalize>(ops);
  if (!normalize) return nullptr;
  auto erasing = take<RandomErasing>(ops);
  auto transpose = take_channels_first(ops);
  if (!erasing && !transpose) return normalize;
  return std::make_shared<NormalizeAndFinish>(std::move(normalize), std::move(erasing),
                                              std::move(transpose));
}

}  // namespace

std::vector<FusedOp> fuse(const std::vector<OpPtr>& ops) {
  std::vector<FusedOp> fused;
  for (std::span<const OpPtr> rest = ops; !rest.empty();) {
    const size_t before = rest.size();
    OpPtr op = take_shared_picture(rest);
    if (!op) op = take_decode_file(rest);
    if (!op) op = take_normalize_and_finish(rest);
    if (!op) op = take_video_file(rest);
    if (!op) op = take_sound_file(rest);
    if (!op) op = take_sound_decoding(rest);
    if (!op) op = take<Op>(rest);
    fused.push_back({std::move(op), before - rest.size()});
  }
  return fused;
}

}  // namespace feedline
