#include "feedline/value/shape.h"

#include "feedline/base/error.h"

namespace feedline {

Shape Shape::resolved(size_t items) const {
  Shape shape = *this;
  const auto unknown = static_cast<size_t>(std::find(begin(), end(), -1) - begin());
  if (unknown < rank()) {
    shape[unknown] = 1;
    const size_t known = shape.count();
    shape[unknown] = known == 0 ? 0 : static_cast<int64_t>(items / known);
  }
  if (shape.count() != items) reject(items, " values do not fit the shape ", *this);
  return shape;
}

void Shape::refuse_rank() { reject("an array may have at most ", kMaxRank, " axes"); }

void Shape::refuse_count() const { reject("no array can have the shape ", *this); }

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (const int64_t dim : shape) text += concat(text.size() == 1 ? "" : ", ", dim);
  return text + (shape.rank() == 1 ? ",)" : ")");
}

}  // namespace feedline
