#include "bindings/engine/callables.h"

#include "bindings/calling.h"
#include "bindings/convert.h"

namespace feedline::bindings {
namespace {

class PythonOp final : public Op {
 public:
  PythonOp(const std::vector<MeteredFunction>& functions, bool is_random) : is_random_(is_random) {
    for (const auto& [function, meter] : functions) functions_.emplace_back(function, meter);
  }

  bool is_random() const override { return is_random_; }

  Value apply(const Value& input, OpCall& op_call) const override {
    Value own = input;
    make_exclusive(own);  // the copies are made before the GIL is taken
    return with_python([&] {
      Converter converter;
      py::object object = converter.to_python(std::move(own));
      for (const auto& [function, meter] : functions_) {
        const Timed timed(meter->callable_ns);
        object = is_random_ ? function(object, op_call.random.split().bits()) : function(object);
      }
      return converter.from_python(object);
    });
  }

 private:
  std::vector<std::pair<WeakFunction, Meter*>> functions_;
  bool is_random_;
};

// The function is called by the first `make`, so that a short one takes the GIL only once.
class PythonChildren final : public ChildSource {
 public:
  PythonChildren(WeakFunction function, Value parent)
      : function_(std::move(function)), parent_(std::move(parent)) {
    make_exclusive(parent_);
  }

  bool make(const std::function<bool(Value)>& take) override {
    return with_python([&] {
      Converter brief;
      Converter& converter = converter_ ? *converter_ : brief;
      py::object iterator = py::reinterpret_borrow<py::object>(iterator_.get());
      if (!iterator) iterator = function_(converter.to_python(std::move(parent_)));
      if (PyIter_Check(iterator.ptr()) ==
          0) {  // all are made already, so waiting would save nothing
        for (const py::handle child : iterator) take(converter.from_python(child));
        return false;
      }
      if (!take_from(iterator, converter, take)) return false;
      if (!iterator_) {
        iterator_ = share(iterator);
        converter_ = dropped_with_gil(new Converter);
        *converter_ = std::move(brief);
      }
      return true;
    });
  }

 private:
  // Each child is converted as it comes, since the function may go on to change it.
  static bool take_from(py::handle iterator, Converter& converter,
                        const std::function<bool(Value)>& take) {
    while (const py::object child = next_of(iterator)) {
      converter.forget_dropped_strings();
      if (!take(converter.from_python(child))) return true;
    }
    return false;
  }

  WeakFunction function_;
  Value parent_;
  // Both are set once a `make` has stopped early.
  SharedObject iterator_;
  std::shared_ptr<Converter> converter_;
};

}  // namespace

OpPtr python_op(const std::vector<MeteredFunction>& functions, bool is_random) {
  return std::make_shared<PythonOp>(functions, is_random);
}

Expand python_expander(py::handle function) {
  return {[weak = WeakFunction(function)](Value parent) {
    return std::make_unique<PythonChildren>(weak, std::move(parent));
  }};
}

Generator python_generator(py::handle function) {
  // One converter serves all elements, so that the strings which they repeat are shared.
  return [next = WeakFunction(function), converter = dropped_with_gil(new Converter)] {
    return with_python([&]() -> std::optional<Value> {
      converter->forget_dropped_strings();
      const py::tuple step = next();
      if (step.empty()) return std::nullopt;
      try {
        return converter->from_python(step[0]);
      } catch (const Error& error) {
        throw BadElement(error);
      }
    });
  };
}

}  // namespace feedline::bindings
