"""Row sets over what users have in memory: tables, their own data sets, and collected streams."""

import functools
import os
from collections.abc import Mapping
from typing import Any

from feedline import _native
from feedline._base.arrays import to_plain_array
from feedline._base.ragged import Ragged
from feedline._sources.row_set import LeftOut, RowSet
from feedline._sources.table import Table


def table_of(data: Any) -> Table:
    """The table of anything that `from_rows` takes."""
    return Table.of(_with_row_sets(data, "rows"))


def _with_row_sets(data: Any, name: str) -> Any:
    if isinstance(data, Mapping):
        return {key: _with_row_sets(one, f"{name}[{key!r}]") for key, one in data.items()}
    if isinstance(data, tuple):
        return tuple(_with_row_sets(one, f"{name}[{i}]") for i, one in enumerate(data))
    if isinstance(data, RowSet | Ragged):
        return data
    if isinstance(data, list) and data and isinstance(data[0], RowSet):
        return data  # for `Table` to explain
    if hasattr(data, "__arrow_c_stream__"):
        return ArrowRows(data)
    if hasattr(data, "__arrow_c_array__"):
        import pyarrow

        return ArrowRows(pyarrow.chunked_array([data]))
    if (array := _as_array(data)) is not None:
        return array
    if isinstance(data, str | bytes | os.PathLike):
        raise TypeError(f"{name} is a name; open the files with a row set, such as TFRecordArray")
    if not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        advice = "; use from_generator" if hasattr(data, "__iter__") else ""
        raise TypeError(
            f"{name} must have __len__ and __getitem__, which {type(data).__name__} lacks{advice}"
        )
    return PythonRows(data)


def _as_array(data: Any) -> Any:
    """An array of numbers or of text, if `data` is one."""
    if isinstance(data, list) and data and _is_object_with_pixels(data[0]):
        return None  # images are decoded when they are used, and need not agree in size
    if isinstance(data, list) and data and isinstance(data[0], tuple):
        return None  # a tuple is several values, which one array could change
    array = to_plain_array(data)
    if array is None or isinstance(array, str):
        return None
    is_plain = array.dtype != object or all(isinstance(item, bytes | str) for item in array.flat)
    return array if is_plain else None


def _is_object_with_pixels(item: Any) -> bool:
    return hasattr(type(item), "__array_interface__") and not hasattr(type(item), "__array__")


class ArrowRows(RowSet[Any]):
    """The rows of anything with `__arrow_c_stream__`, whose memory it shares."""

    def __init__(self, table: Any) -> None:
        self._table = table
        super().__init__()

    def _open(self) -> _native.RowSet:
        return _native.arrow_rows(self._table.__arrow_c_stream__())


class PythonRows(RowSet[Any]):
    """The rows of anything with `__len__` and `__getitem__`."""

    def __init__(self, dataset: Any) -> None:
        # The core refers to these weakly, so that the collector can see a cycle through `dataset`.
        self._get = functools.partial(_get_row, dataset)
        self._get.__name__ = type(dataset).__name__  # type: ignore[attr-defined]
        has_many = callable(getattr(dataset, "__getitems__", None))
        self._get_many = functools.partial(_get_rows, dataset) if has_many else None
        self._size = len(dataset)
        self._has_code = type(dataset) is not list
        super().__init__()

    def _open(self) -> _native.RowSet:
        return _native.python_rows(self._get, self._get_many, self._size)

    def _without_python(self, key: str, left_out: LeftOut) -> _native.RowSet:
        if not self._has_code:
            return self._whole
        left_out[key] = self._get
        return _native.numbered_rows(self._size)


def _get_row(dataset: Any, number: int) -> Any:
    return _as_element(dataset[int(number)])


def _get_rows(dataset: Any, numbers: list[int]) -> list[Any]:
    return [_as_element(row) for row in dataset.__getitems__(numbers)]


def _as_element(row: Any) -> Any:
    if isinstance(row, Mapping):
        return {key: _as_element(value) for key, value in row.items()}
    if isinstance(row, tuple):
        return tuple(map(_as_element, row))
    if isinstance(row, list) and row and not isinstance(row[0], int | float):
        return list(map(_as_element, row))
    if isinstance(row, os.PathLike):
        return os.fspath(row)
    return b"" if row is None else row


class TableRows(RowSet[Any]):
    """The rows of several columns, as one row set."""

    def __init__(self, table: Table) -> None:
        self._table = table
        super().__init__(table.files())

    def _open(self) -> _native.RowSet:
        return self._table.to_native()

    def _without_python(self, key: str, left_out: LeftOut) -> _native.RowSet:
        return self._table.to_native(key, left_out)

    def _identity(self) -> str:
        columns = (one._identity() for one in self._table.row_sets())
        return " of ".join([super()._identity(), *columns])


class CollectedRows(RowSet[Any]):
    """The elements of a stream that has run to its end."""

    def __init__(self, feed: _native.Feed) -> None:
        self._whole = _native.collect(feed)
        super().__init__()

    def _open(self) -> _native.RowSet:
        return self._whole

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_whole": _native.batches_of_rows(self._whole)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _whole=_native.rows_of_batches(state["_whole"]))
