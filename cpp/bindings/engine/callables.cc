#include "bindings/engine/callables.h"

#include "bindings/convert.h"
#include "bindings/errors.h"

namespace feedline::bindings {
namespace {

class WeakFunction {
 public:
  explicit WeakFunction(py::handle function) : reference_(share(py::weakref(function))) {}

  // Runs `work(function)` with the GIL. No Python exception leaves but inside an `Error`.
  template <class Work>
  auto use(const Work& work) const {
    const WithGil gil;
    const py::object function = call(reference_.get());
    if (function.is_none()) fail(Code::kCancelled, "the feed is closed");
    try {
      return work(function);
    } catch (py::error_already_set& raised) {
      raised.restore();
      throw take_raised(Code::kForeign);
    }
  }

 private:
  SharedObject reference_;
};

class PythonOp final : public Op {
 public:
  PythonOp(py::handle function, bool is_random) : function_(function), is_random_(is_random) {}

  Value apply(const Value& input, OpCall& op_call) const override {
    Value own = input;
    make_exclusive(own);  // the copies are made before the GIL is taken
    return function_.use([&](py::handle function) {
      Converter converter;
      const py::object argument = converter.to_python(std::move(own));
      return converter.from_python(is_random_
                                       ? call(function, argument, op_call.random.split().bits())
                                       : call(function, argument));
    });
  }

 private:
  WeakFunction function_;
  bool is_random_;
};

}  // namespace

OpPtr python_op(py::handle function, bool is_random) {
  return std::make_shared<PythonOp>(function, is_random);
}

Generator python_generator(py::handle function) {
  // One converter serves a run of elements, so that the strings which they repeat are shared.
  const std::shared_ptr<Converter> converter(new Converter, [](Converter* done) {
    try {
      const WithGil gil;
      delete done;
    } catch (const Error&) {
      return;  // the interpreter is exiting
    }
  });
  return [weak = WeakFunction(function), converter] {
    return weak.use([&](py::handle next) -> std::optional<Value> {
      converter->forget_dropped_strings();
      const py::tuple step = call(next);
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
