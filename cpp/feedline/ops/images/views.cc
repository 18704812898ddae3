#include <functional>
#include <utility>

#include "feedline/ops/image_context.h"
#include "feedline/ops/images/combinators.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

// The views of one name, which are written one after another into a single array if they can be.
class ViewStack {
 public:
  ViewStack(const OpCall& call, int64_t count) : call_(call), count_(count) {}

  // The place of the next view, if its op asks for one that fits.
  Array next_place(std::string_view key, DType dtype, const Shape& shape) {
    if (key != call_.key) return {dtype, shape};
    const Shape stacked = Shape{count_} + shape;
    if (views_.empty()) all_ = call_.allocate_result(dtype, stacked);
    if (all_.dtype() != dtype || all_.shape() != stacked) return {dtype, shape};
    return all_.row(std::ssize(views_));
  }

  void add(Value view) {
    const auto* array = view.get<Array>();
    in_place_ = in_place_ && array != nullptr && all_.shape() == Shape{count_} + array->shape() &&
                array->data() == all_.row(std::ssize(views_)).data();
    views_.push_back(std::move(view));
  }

  Value finish() const { return in_place_ ? all_ : stack(views_); }

 private:
  const OpCall& call_;
  int64_t count_;
  Array all_;
  std::vector<Value> views_;
  bool in_place_ = true;
};

class Views final : public Op {
 public:
  explicit Views(std::vector<View> views) : views_(std::move(views)) {
    std::vector<std::string> names;
    for (const View& view : views_) {
      names.push_back(view.name);
      is_random_ |= view.op->is_random();
    }
    names_ = make_keys(std::move(names));
  }

  bool is_random() const override { return is_random_; }

  Value apply(const Value& input, OpCall& call) const override {
    Random random = is_random_ ? call.random.split() : Random();
    Dict result = {names_, {}};
    for (const View& view : views_) {
      const std::string key = call.key.empty() ? view.name : concat(call.key, "/", view.name);
      OpCall entry = {random.split(), call.destination, key, call.image};
      Trail* trails = nullptr;
      if (Trail* trail = trail_of(call)) {
        trail->branches.push_back(
            {view.name, view.count.has_value(), std::vector<Trail>(view.count.value_or(1))});
        trails = trail->branches.back().views.data();
      }
      under_key(view.name, [&] { result.items.push_back(make_entry(view, input, entry, trails)); });
    }
    return result;
  }

 private:
  // `trails` is null, or has one for each view.
  static Value make_entry(const View& view, const Value& input, OpCall& entry, Trail* trails) {
    if (!view.count) return make_view(view, input, entry, trails);
    ViewStack views(entry, *view.count);
    const Destination in_stack = std::bind_front(&ViewStack::next_place, &views);
    for (int64_t i = 0; i < *view.count; ++i) {
      OpCall call = {entry.random.split(), &in_stack, entry.key, entry.image};
      views.add(make_view(view, input, call, trails != nullptr ? trails + i : nullptr));
    }
    return views.finish();
  }

  // A `trail` takes the place of the call's own for this view.
  static Value make_view(const View& view, const Value& input, OpCall& call, Trail* trail) {
    if (trail == nullptr) return view.op->apply(input, call);
    Trail* const trunk = std::exchange(call.image->trail, trail);
    Value result = view.op->apply(input, call);
    call.image->trail = trunk;
    return result;
  }

  std::vector<View> views_;
  Keys names_;
  bool is_random_ = false;
};

}  // namespace

OpPtr make_views(std::vector<View> views) { return std::make_shared<Views>(std::move(views)); }

}  // namespace feedline
