#include "bindings/engine/callables.h"

#include "bindings/convert.h"
#include "bindings/errors.h"

namespace feedline::bindings {
namespace {

// Runs `work` with the GIL. No Python exception leaves but inside an `Error`.
template <class Work>
auto with_python(const Work& work) {
  const WithGil gil;
  try {
    return work();
  } catch (py::error_already_set& raised) {
    raised.restore();
    throw take_raised(Code::kForeign);
  }
}

class WeakFunction {
 public:
  explicit WeakFunction(py::handle function) : reference_(share(py::weakref(function))) {}

  // Needs the GIL.
  template <class... Args>
  py::object operator()(Args&&... arguments) const {
    const py::object function = call(reference_.get());
    if (function.is_none()) fail(Code::kCancelled, "the feed is closed");
    return call(function, std::forward<Args>(arguments)...);
  }

 private:
  SharedObject reference_;
};

// A converter that serves many calls, so that the strings which they repeat are shared. It may be
// dropped on any thread.
std::shared_ptr<Converter> lasting_converter() {
  return {new Converter, [](Converter* done) {
            try {
              const WithGil gil;
              delete done;
            } catch (const Error&) {
              return;  // the interpreter is exiting
            }
          }};
}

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
        converter_ = lasting_converter();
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
  return [weak = WeakFunction(function)](Value parent) {
    return std::make_unique<PythonChildren>(weak, std::move(parent));
  };
}

Generator python_generator(py::handle function) {
  return [next = WeakFunction(function), converter = lasting_converter()] {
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
