"""Row sets over what users have in memory: tables, their own data sets, and collected streams."""

import functools
import operator
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._base.ragged import Ragged
from feedline._sources import hugging_face
from feedline._sources.lazy_arrays import is_lazy
from feedline._sources.row_set import Reading, RowSet
from feedline._sources.table import Table, array_of_column
from feedline.errors import FailedPreconditionError

_MOST_AXES = 8


def table_of(data: Any) -> Table:
    """The table of anything that `from_rows` takes."""
    table = Table.of(_with_row_sets(data, "rows"))
    if type(data) is list and not table.row_sets():
        return _TableOfList(table.skeleton, table.columns, table.size, data, PythonRows(data[:]))
    return table


@dataclass(frozen=True, eq=False)
class _TableOfList(Table):
    """A list that makes one array. A callable still gets its rows as they are."""

    given: list[Any]
    copy: "PythonRows"

    def to_native(self, key: str = "", reading: Reading | None = None) -> _native.RowSet:
        is_for_callable = reading is not None and reading.form is _native.Form.as_given
        if is_for_callable and self.columns[0].dtype != object:
            return self.copy._row_set(key, reading)
        return super().to_native(key, reading)

    def as_it_is_now(self) -> Table:
        then = self.copy._dataset
        is_same = len(then) == len(self.given) and all(map(operator.is_, then, self.given))
        return self if is_same else table_of(self.given)


def _with_row_sets(data: Any, name: str) -> Any:
    if hasattr(type(data), "array_keys"):  # a group of Zarr
        data = {key: data[key] for key in sorted(data.keys())}
    if isinstance(data, Mapping):
        return {key: _with_row_sets(one, f"{name}[{key!r}]") for key, one in data.items()}
    if isinstance(data, tuple):
        return tuple(_with_row_sets(one, f"{name}[{i}]") for i, one in enumerate(data))
    if isinstance(data, RowSet | Ragged) or (isinstance(data, np.ndarray) and data.dtype != object):
        return data
    if isinstance(data, list) and data and isinstance(data[0], RowSet):
        return data  # for `Table` to explain
    if hasattr(data, "__arrow_c_stream__"):
        return ArrowRows(data)
    if hasattr(data, "__arrow_c_array__"):
        import pyarrow

        return ArrowRows(pyarrow.chunked_array([data]))
    if is_lazy(data):
        return data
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
    """An array of numbers or of text, if `data` is one and loses nothing by that."""
    if isinstance(data, list) and not _has_one_kind(data):
        return None
    array = array_of_column(data)
    if array is None or isinstance(array, str):
        return None
    is_plain = array.dtype != object or all(isinstance(item, bytes | str) for item in array.flat)
    return array if is_plain else None


def _has_one_kind(items: list[Any]) -> bool:
    """Whether they are all numbers, text, or arrays of one dtype, or lists of the same."""
    for _ in range(_MOST_AXES):
        kinds = set(map(type, items))
        if kinds != {list}:
            break
        items = [item for inner in items for item in inner]
    if kinds <= {bool, int} or kinds <= {float} or all(issubclass(k, bytes | str) for k in kinds):
        return True
    if kinds <= {bool, int, float}:
        return all(isinstance(item, float) or abs(item) <= 2**53 for item in items)
    are_arrays = all(kind is np.ndarray or issubclass(kind, np.number | np.bool_) for kind in kinds)
    return are_arrays and len({item.dtype for item in items}) == 1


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
        self._dataset = dataset
        # The core refers to these weakly, so that the collector can see a cycle through `dataset`.
        self._get = functools.partial(operator.getitem, dataset)
        get_many = getattr(dataset, "__getitems__", None)
        self._get_many = functools.partial(get_many) if callable(get_many) else None
        self._size = len(dataset)
        # Rows that cannot be pickled reach a callable only from a step.
        self._has_code = type(dataset) is not list or not _can_be_pickled(dataset[:1])
        super().__init__()

    def _open(self, form: _native.Form = _native.Form.as_given) -> _native.RowSet:
        return _native.python_rows(self._get, self._get_many, self._size, form)

    def _whole_for(self, key: str, reading: Reading) -> _native.RowSet:
        if len(self._dataset) != self._size:
            raise FailedPreconditionError(
                f"the {type(self._dataset).__name__} had {self._size} rows when its stream was "
                f"made, and now has {len(self._dataset)}; make the stream again"
            )
        if hugging_face.is_plain(self._dataset):
            return hugging_face.native_rows(self._dataset)
        if not (self._runs_python() and reading.is_by_steps):
            return self._open(reading.form)
        reading.left_out[key] = self._dataset
        return _native.numbered_rows(self._size)

    def _runs_python(self) -> bool:
        return self._has_code and not hugging_face.is_plain(self._dataset)

    def _as_it_is_now(self) -> "PythonRows":
        return (
            PythonRows(self._dataset)
            if self._is_whole() and len(self._dataset) != self._size
            else self
        )


def _can_be_pickled(rows: list[Any]) -> bool:
    from feedline._base.pickling import dump_in_chunks

    try:
        dump_in_chunks(rows)
    except Exception:
        return False
    return True


class TableRows(RowSet[Any]):
    """The rows of several columns, as one row set."""

    def __init__(self, table: Table) -> None:
        self._table = table
        super().__init__(table.files())

    def _open(self) -> _native.RowSet:
        return self._table.to_native()

    def _whole_for(self, key: str, reading: Reading) -> _native.RowSet:
        return self._table.to_native(key, reading)

    def _runs_python(self) -> bool:
        return any(column._runs_python() for column in self._table.row_sets())

    def _has_rows_at_hand(self) -> bool:
        return all(column._has_rows_at_hand() for column in self._table.row_sets())

    def _identity(self) -> str:
        return " of ".join([super()._identity(), *self._table.identities()])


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
