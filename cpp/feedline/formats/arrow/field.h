// What to make of an Arrow type: which of its parts to take, as which values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedline/formats/arrow/c_data.h"
#include "feedline/value/value.h"

namespace feedline {

struct ArrowOptions {
  std::vector<std::string> select = {};        // key paths; none takes everything
  std::map<std::string, Array> defaults = {};  // by key path
  // Whether the user can pass the two above, and so should be told to in errors.
  bool are_arguments = true;
  // Values may point into Arrow's arrays without owning them, for one who copies them at once.
  bool borrows = false;
};

// One node of a type's tree. Immutable.
struct ArrowField {
  enum class Kind : uint8_t {
    kNull,
    kBits,
    kNumbers,   // of `width` bytes, which are widened to `dtype` if that is larger
    kDecimals,  // of `width` bytes
    kStrings,   // with offsets of `width` bytes
    kStringViews,
    kFixedStrings,  // of `width` bytes
    kList,          // with offsets of `width` bytes
    kListViews,     // with offsets and sizes of `width` bytes
    kFixedList,     // of `width` items
    kStruct,
    kDictionary,  // with indices of `dtype`
    kRuns,        // whose ends have `width` bytes
  };

  struct Tensor {
    Shape stored_shape;
    Shape axes;  // for each axis of a row, which of the stored ones it is
  };

  // Throws kInvalidArgument for a selected type that has no values here, and for a key in `options`
  // that `schema` lacks.
  static ArrowField of(const ArrowSchema& schema, const ArrowOptions& options);

  Kind kind = Kind::kNull;
  std::string key;  // the path to it, for errors
  DType dtype = DType::kFloat64;
  bool is_text = false;  // of strings
  bool borrows = false;
  int64_t width = 0;
  int scale = 0;                  // of decimals
  std::optional<int64_t> length;  // of every list, where the type tells it
  std::optional<Tensor> tensor;   // that the items of each list make
  size_t index = 0;  // among the children of its struct, of which some may not be selected

  std::vector<ArrowField> children;  // a struct's selected fields; or the one type inside another
  Keys names;                        // of a struct's `children`

  // What a leaf has in place of a null: one item of `dtype`. Without it, a null is an error.
  std::optional<Array> fill;
  const char* null_advice = "";
  // The items of a null list, flat, which both the list and its leaf hold. Otherwise it is empty.
  std::optional<Array> list_fill;
};

}  // namespace feedline
