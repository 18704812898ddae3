"""Rows that differ in length."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._base import arguments as check
from feedline._base.arrays import is_bfloat16, is_number_type, to_plain_array


class Ragged:
    """Rows that differ in their first axis: row `i` is `values[row_splits[i]:row_splits[i + 1]]`.

    Attributes:
        values: All rows end to end: an array, or another `Ragged`.
        row_splits: int64, one longer than there are rows.

    Examples:
        >>> rows = fl.Ragged([1, 2, 3], [0, 1, 3])
        >>> rows.to_list(), rows.to_padded().tolist()
        ([[1], [2, 3]], [[1, 0], [2, 3]])
    """

    values: Any
    row_splits: Any

    def __init__(self, values: Any, row_splits: Any) -> None:
        if not isinstance(values, Ragged):
            values = _as_values(values)
        splits = np.asarray(row_splits)
        if (
            splits.ndim != 1
            or splits.size == 0
            or splits.dtype.kind not in "iu"
            or (splits[0], splits[-1]) != (0, len(values))
            or (splits[1:] < splits[:-1]).any()
        ):
            raise ValueError(f"row_splits must be integers that rise from 0 to {len(values)}")
        self.values = values
        self.row_splits = splits.astype(np.int64, copy=False)

    @property
    def lengths(self) -> Any:
        """The length of each row."""
        return self.row_splits[1:] - self.row_splits[:-1]

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            rows = range(len(self))[index]
            if rows.step != 1:
                raise ValueError("a Ragged can only be sliced with a step of 1")
            splits = self.row_splits[rows.start : rows.start + len(rows) + 1]
            part = object.__new__(type(self))
            part.values, part.row_splits = self.values[splits[0] : splits[-1]], splits - splits[0]
            return part
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"row {index} is out of range for {len(self)} rows")
        row = operator.index(index) % len(self)
        return self.values[self.row_splits[row] : self.row_splits[row + 1]]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"Ragged(values={self.values!r}, row_splits={self.row_splits!r})"

    def to_list(self) -> list[Any]:
        """The rows as nested Python lists."""
        flat = self.values.to_list() if isinstance(self.values, Ragged) else self.values.tolist()
        return [flat[begin:end] for begin, end in itertools.pairwise(self.row_splits.tolist())]

    def to_padded(self, value: Any = 0, length: int | None = None) -> NDArray[Any]:
        """One array, with each row padded by `value`, or cut, to `length` (default: the longest).

        For strings, 0 stands for an empty one, and the padding is str or bytes as the values are.
        Without any values it is as given, so pass `""` for text.
        """
        values = self.values.to_padded(value) if isinstance(self.values, Ragged) else self.values
        lengths = self.lengths
        width = lengths.max(initial=0) if length is None else check.integer("length", length)
        padded = np.empty((len(self), width, *values.shape[1:]), values.dtype)
        padded.fill(padding_for(value, values))
        rows, columns = np.nonzero(np.arange(width) < lengths[:, None])
        padded[rows, columns] = values[self.row_splits[rows] + columns]
        return padded


def _as_values(values: Any) -> NDArray[Any]:
    array = to_plain_array(list(values) if isinstance(values, tuple) else values)
    if not isinstance(array, np.ndarray) or array.ndim == 0:
        raise TypeError(f"values must be an array of numbers or strings, got {values!r:.60}")
    return array


def _of_same_kind(string: bytes | str, model: object) -> bytes | str:
    if isinstance(string, bytes) and isinstance(model, str):
        return string.decode(errors="surrogateescape")
    if isinstance(string, str) and isinstance(model, bytes):
        return string.encode(errors="surrogateescape")
    return string


def _is_number_for(given: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    loses_a_part = given.dtype.kind == "c" and dtype.kind != "c"
    return given.ndim == 0 and is_number_type(given.dtype) and not loses_a_part


def padding_for(value: Any, values: NDArray[Any]) -> Any:
    """Refuses a value that the dtype would change. A float type may round it."""
    dtype = values.dtype
    if dtype.kind == "O":
        if isinstance(value, bytes | str) or not value:
            string = value if isinstance(value, bytes | str) else b""
            return _of_same_kind(string, next(values.flat, None))
    elif _is_number_for(given := np.asarray(value), dtype):
        with np.errstate(invalid="ignore"):
            held = given.astype(dtype)
        if dtype.kind in "fc" or is_bfloat16(dtype) or held.item() == given.item():
            return held
    raise ValueError(f"value {value!r} cannot pad {'strings' if dtype.kind == 'O' else dtype}")
