// Evening out what Python's values leave open, so that they can be stacked.
#pragma once

#include <functional>
#include <span>

#include "feedline/value/value.h"

namespace feedline {

// The same place in each of some rows.
using Column = std::vector<const Value*>;

// Gives literals the dtype of the others, or all a wider one, where that changes no number. Makes
// None into NaN among floats and into "" among text. Gives an array that lies beside `Ragged`s
// their form, and an empty list that of the lists of dicts. It replaces pointers in `column` by
// pointers into `storage`, and leaves what it cannot even out.
void even_out(Column& column, std::vector<Value>& storage);

// The value for a list of `items`: their stack; a dict of lists for dicts; a tuple if they differ
// in dtype or in their number of axes; and if only in shape, a `Ragged` or else a list.
Value from_list(std::vector<Value> items);

}  // namespace feedline
