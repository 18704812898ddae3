"""Reading a `datasets.Dataset` from its Arrow table, where that gives what its own code would."""

import sys
from typing import Any

import numpy as np

from feedline import _native


def is_plain(data: Any) -> bool:
    """Whether it is one, with no format or transform, of columns that need no decoding."""
    if type(data) is not getattr(sys.modules.get("datasets"), "Dataset", None):
        return False
    form = data.format
    is_as_stored = form["type"] is None and set(form["columns"]) == set(data.column_names)
    columns = data.data.table.columns
    return is_as_stored and bool(columns) and all(map(_is_plain, columns))


def native_rows(data: Any) -> _native.RowSet:
    """Those that `select`, `shuffle` and `train_test_split` have chosen."""
    rows = _native.literal_rows(_native.arrow_rows(data.data.table.__arrow_c_stream__()))
    if data._indices is None:
        return rows
    return _native.chosen_rows(rows, data._indices.column(0).to_numpy().astype(np.int64))


def _is_plain(column: Any) -> bool:
    """Text, bytes, numbers or lists of numbers, without a null. Structs may be images or sound."""
    import pyarrow as pa

    kind, types = column.type, pa.types
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        nulls = sum(chunk.values.null_count for chunk in column.chunks)
        return not (column.null_count or nulls) and _is_number(kind.value_type)
    strings = pa.string(), pa.large_string(), pa.binary(), pa.large_binary()
    return not column.null_count and (kind in strings or _is_number(kind))


def _is_number(kind: Any) -> bool:
    import pyarrow as pa

    others = pa.bool_(), pa.uint8(), pa.uint16(), pa.uint32(), pa.float32(), pa.float64()
    return bool(pa.types.is_signed_integer(kind) or kind in others)
