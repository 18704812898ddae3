"""The columns that `slice_input_producer` takes its rows from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._base.arrays import to_plain_array
from feedline._base.conversion import as_array, for_arrays, is_masked_array
from feedline._base.ragged import Ragged
from feedline._io.files import Match
from feedline._sources.lazy_arrays import LazyRows, is_lazy
from feedline._sources.row_set import Reading, RowSet
from feedline.errors import InvalidArgumentError


@dataclass(frozen=True, eq=False)
class Table:
    skeleton: Any  # the nesting of an element, with b"" for each column
    columns: tuple[Any, ...]
    size: int

    @staticmethod
    def of(data: Any) -> "Table":
        columns: list[tuple[str, Any]] = []
        skeleton = _collect(data, "", columns)
        if not columns:
            raise ValueError("data holds no arrays")
        first_key, first = columns[0]
        for key, column in columns:
            if len(column) != len(first):
                raise InvalidArgumentError(
                    f"it has {len(column)} rows, but '{first_key}' has {len(first)}", key=key
                )
        table = Table(skeleton, tuple(column for _, column in columns), len(first))
        table.to_native()  # so that an array of other objects than strings is an error here
        return table

    def row_sets(self) -> list[RowSet[Any]]:
        return [column for column in self.columns if isinstance(column, RowSet)]

    def as_it_is_now(self) -> "Table":
        """With the lengths that its data sets have by now, if those agree."""
        now = [one._as_it_is_now() if isinstance(one, RowSet) else one for one in self.columns]
        sizes = set(map(len, now))
        return (
            self
            if len(sizes) > 1 or sizes == {self.size}
            else Table(self.skeleton, (*now,), *sizes)
        )

    def identities(self) -> list[str]:
        return list(filter(None, (column._identity() for column in self.row_sets())))

    def files(self) -> Sequence[Match]:
        """The same object for a single row set, which lanes then have in common."""
        lists = [column._files for column in self.row_sets() if column._files]
        return lists[0] if len(lists) == 1 else [file for some in lists for file in some]

    def in_memory(self) -> list[_native.RowSet]:
        """The columns that can be read without a file or the user's code."""
        return [
            column._row_set("", Reading(_native.Form.as_given, False))
            if isinstance(column, RowSet)
            else _native.rows_of(column)
            for column in self.columns
            if not isinstance(column, RowSet) or column._has_rows_at_hand()
        ]

    def to_native(self, key: str = "", reading: Reading | None = None) -> _native.RowSet:
        """The arguments are those of `RowSet._row_set`."""
        columns = [
            column._row_set(path, reading)
            if isinstance(column, RowSet)
            else _native.rows_of(column)
            for path, column in zip(_key_paths(self.skeleton, key), self.columns, strict=True)
        ]
        return _native.zipped_rows(self.skeleton, columns)


def _key_paths(skeleton: Any, key: str) -> Iterator[str]:
    if isinstance(skeleton, bytes):
        yield key
        return
    for name, one in skeleton.items() if isinstance(skeleton, dict) else enumerate(skeleton):
        yield from _key_paths(one, f"{key}/{name}" if key else str(name))


def _collect(data: Any, key: str, columns: list[tuple[str, Any]]) -> Any:
    prefix = f"{key}/" if key else ""
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return {name: _collect(one, f"{prefix}{name}", columns) for name, one in data.items()}
    if isinstance(data, tuple):
        return tuple(_collect(one, f"{prefix}{i}", columns) for i, one in enumerate(data))
    columns.append((key, _column(data, f"data[{key!r}]" if key else "data")))
    return b""


def _column(data: Any, name: str) -> Any:
    if isinstance(data, RowSet | Ragged):
        return data
    if is_lazy(data):
        return LazyRows(data)
    if isinstance(data, list) and data and isinstance(data[0], RowSet):
        kind = type(data[0]).__name__
        raise TypeError(
            f"{name} is a list of {kind}s. Give all the files to one {kind}, "
            "or put several columns in a tuple or a dict"
        )
    array = array_of_column(data)
    if _is_table(data) and not _holds_table(array, data):
        raise TypeError(
            f"{name} is a table whose columns differ in type, and one matrix would change their "
            "values. Use from_rows, which gives each row as a dict"
        )
    if isinstance(array, str):
        raise TypeError(f"{name}: {array}. Several columns go in a tuple or a dict, not a list")
    if array is None:
        raise TypeError(
            f"{name} must be an array, a list or a row set such as a TFRecordArray, "
            f"got {type(data).__name__}"
        )
    if np.ndim(array) == 0:
        raise ValueError(f"{name} is a scalar, which has no rows")
    return array


def array_of_column(data: Any) -> NDArray[Any] | str | None:
    """As `to_plain_array`, but tensors, times and masked values go as they do in a row."""
    if is_masked_array(data):
        data, refusal, _ = for_arrays(data, False)
        if refusal:
            return refusal
    elif hasattr(type(data), "__array__") and not _is_table(data):
        data = as_array(data)
    return to_plain_array(data)


def _is_table(data: Any) -> bool:
    """Whether it has named columns, as the tables of pyarrow, pandas and polars do."""
    return hasattr(data, "columns") and hasattr(data, "__array__")


def _holds_table(matrix: Any, table: Any) -> bool:
    """Whether NumPy's `matrix` of `table` has every value as it was."""
    if not isinstance(matrix, np.ndarray):
        return False
    if matrix.dtype == object:
        return all(isinstance(item, bytes | str) for item in matrix.flat)
    names = table.column_names if hasattr(type(table), "column_names") else table.columns
    for name, merged in zip(names, matrix.T, strict=True):
        own = np.asarray(table[name])
        with np.errstate(invalid="ignore"):
            if own.dtype.kind in "iu" and own.ndim == 1 and (merged.astype(own.dtype) != own).any():
                return False
    return True
