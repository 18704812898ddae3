// The ops on a table's cells.
#include "feedline/ops/features/features.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/ops/ops.h"

namespace feedline::bindings {
namespace {

std::string word_of(py::handle word) {
  if (PyUnicode_Check(word.ptr()) || PyBytes_Check(word.ptr())) return text_of(word);
  if (PyBool_Check(word.ptr()) || PyIndex_Check(word.ptr()) == 0)
    fail(Code::kType, "a vocabulary holds strings and integers, not ", text_of(py::repr(word)));
  return text_of(py::str(checked(PyNumber_Index(word.ptr()))));
}

// Without `numbers`, each word has its place.
std::shared_ptr<Vocabulary> vocabulary_of(const py::tuple& words,
                                          const std::optional<std::vector<int64_t>>& numbers) {
  auto vocabulary = std::make_shared<Vocabulary>(words.size());
  for (size_t i = 0; i < words.size(); ++i)
    vocabulary->add(word_of(words[i]), numbers ? numbers->at(i) : static_cast<int64_t>(i));
  return vocabulary;
}

// A double cannot hold every integer.
long double bound_of(py::handle bound) {
  if (PyFloat_Check(bound.ptr())) return bound.cast<double>();
  return bound < py::int_(0) ? static_cast<long double>(bound.cast<int64_t>())
                             : bound.cast<uint64_t>();
}

}  // namespace

void bind_features(py::module_& module) {
  py::classh<Vocabulary>(module, "Vocabulary").def(py::init(&vocabulary_of));
  list_feature_ops(offer_to(module));
  module.def("clip", [](py::handle low, py::handle high, bool is_fractional) {
    return make_clip(bound_of(low), bound_of(high), is_fractional);
  });
}

}  // namespace feedline::bindings
