// Ops that work on a `Picture`, so that a run of them can share one.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "feedline/ops/images/picture.h"
#include "feedline/ops/op.h"

namespace feedline {

class ImageOp : public Op {
 public:
  virtual void edit(Picture& picture) const = 0;

  Value apply(const Value& input, OpCall& call) const override {
    Picture picture(input, call);
    edit(picture);
    return picture.finish();
  }
};

// An op from a function of `(Picture&)`; or a random op from one of `(Picture&, Random&)`, which
// gets a generator of its own. What it draws may depend on the picture's size, but on nothing else:
// a mask must get the same draws as its image.
template <class Function>
OpPtr make_image_op(Function function) {
  static constexpr bool kDraws = std::is_invocable_v<Function, Picture&, Random&>;

  class Made final : public ImageOp {
   public:
    explicit Made(Function function) : function_(std::move(function)) {}

    bool is_random() const override { return kDraws; }
    void edit(Picture& picture) const override {
      if constexpr (kDraws) {
        Random random = picture.call().random.split();
        function_(picture, random);
      } else {
        function_(picture);
      }
    }

   private:
    Function function_;
  };
  return std::make_shared<Made>(std::move(function));
}

}  // namespace feedline
