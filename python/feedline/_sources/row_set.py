"""What all row sets share: indexing, lazy views and pickling."""

import abc
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._base.digest import hex_digest
from feedline._io.files import Match
from feedline.errors import FailedPreconditionError

Row = TypeVar("Row")
_Self = TypeVar("_Self", bound="RowSet[Any]")
_Numbers = range | NDArray[np.int64]
_Indices = slice | Sequence[int] | NDArray[np.integer[Any] | np.bool_]

_POSITIONS_AT_ONCE = 1 << 16


@dataclass
class Reading:
    """How a feed reads the row sets that hold Python's objects.

    Attributes:
        form: What those are converted to.
        is_by_steps: Whether steps read the user's data sets, which then give only row numbers.
        left_out: Those data sets, by key path.
    """

    form: _native.Form
    is_by_steps: bool
    left_out: dict[str, Any] = field(default_factory=dict)


class RowSet(abc.ABC, Generic[Row]):
    """Rows that are read by their number. `[a:b]` and `[indices]` are views, which read nothing.

    `TFRecordArray`, `WebDatasetArray`, `TokenArray` and `ImageFolder` are row sets, and `split` and
    `Stream.collect` give them. `from_rows` makes a stream of one.

    Examples:
        >>> squares = fl.from_rows(range(10)).map(lambda x: x * x).collect()
        >>> len(squares), int(squares[2:][1])
        (10, 9)
    """

    _noun: ClassVar[str] = "row"  # for messages, and part of `_identity`
    _digest: str | None = None  # of an array of `_numbers`, once it has been needed

    # A subclass sets the attributes that its `_open` needs, and then calls this. Those are all that
    # is pickled: unpickling opens again. A saved state must find `files` unchanged.
    def __init__(self, files: Sequence[Match] = ()) -> None:
        self._files = tuple(files)
        self._whole = self._open()
        self._numbers: _Numbers = range(len(self._whole))  # shared with the core; never changed

    @abc.abstractmethod
    def _open(self) -> _native.RowSet:
        """All the rows, of which a view has some."""

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self: _Self, index: _Indices) -> _Self: ...

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._view(self._numbers[index])
        if not isinstance(index, int) and np.ndim(index):
            return self._view_at(self._positions(index))
        self._check_range(position := operator.index(index))
        return self._whole.read(self._numbers[position])

    def __iter__(self) -> Iterator[Row]:
        return map(self._whole.read, self._numbers)

    def __repr__(self) -> str:
        where = f" in {len(self._files)} files" if self._files else ""
        return f"<{type(self).__name__} of {len(self)} {self._noun}s{where}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_whole": len(self._whole)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._whole = self._open()
        if len(self._whole) != state["_whole"]:
            raise FailedPreconditionError(
                f"the files held {state['_whole']} {self._noun}s when this "
                f"{type(self).__name__} was pickled, and now hold {len(self._whole)}"
            )

    def _row_set(self, key: str = "", reading: Reading | None = None) -> _native.RowSet:
        """The rows of this view, for the core, which will lie at `key` of the elements."""
        whole = self._whole if reading is None else self._whole_for(key, reading)
        if not isinstance(self._numbers, range):
            return _native.chosen_rows(whole, self._numbers)
        step = self._numbers.step if len(self) > 1 else 1
        return _native.strided_rows(whole, self._numbers.start, step, len(self))

    def _whole_for(self, key: str, reading: Reading) -> _native.RowSet:
        return self._whole

    def _runs_python(self) -> bool:
        """Whether reading a row calls the user's code."""
        return False

    def _is_whole(self) -> bool:
        return isinstance(self._numbers, range) and self._numbers == range(len(self._whole))

    def _has_rows_at_hand(self) -> bool:
        """Whether a row can be read without a file or the user's code."""
        return not (self._files or self._runs_python())

    def _as_it_is_now(self: _Self) -> _Self:
        """With the length that a data set has by now."""
        return self

    def _identity(self) -> str:
        """Which rows of the files these are. Saved states hold it, so it must never change."""
        numbers = self._numbers
        if isinstance(numbers, range):
            return f"{self._noun}s {numbers.start}:{numbers.stop}:{numbers.step}"
        self._digest = self._digest or hex_digest(numbers.data, 16)
        return f"{self._noun}s chosen by {self._digest}"

    def _view(self: _Self, numbers: _Numbers) -> _Self:
        if not isinstance(numbers, range):
            numbers = np.ascontiguousarray(numbers)
        view = object.__new__(type(self))
        vars(view).update(vars(self), _numbers=numbers, _digest=None)
        return view

    def _view_at(self: _Self, positions: NDArray[np.int64]) -> _Self:
        """Takes `positions` over, and turns them into the view's numbers where they lie."""
        for start in range(0, len(positions), _POSITIONS_AT_ONCE):
            block = positions[start : start + _POSITIONS_AT_ONCE]
            block[:] = self._numbers_at(block)
        return self._view(positions)

    def _positions(self, indices: Any) -> NDArray[np.int64]:
        """From integers, or from a mask with a bool for each row, to new positions from 0."""
        given = np.asarray(indices)
        if given.dtype == bool and given.shape == (len(self),):
            return np.flatnonzero(given)
        if (
            isinstance(indices, tuple)
            or given.ndim != 1
            or (given.size and given.dtype.kind not in "iu")
        ):
            raise TypeError(
                f"indices must be a list of integers, or of one bool for each {self._noun}; "
                f"got {type(indices).__name__} of {given.dtype} with shape {given.shape}"
            )
        for extreme in (given.min(), given.max()) if given.size else ():
            self._check_range(int(extreme))
        positions = given.astype(np.int64)
        return np.where(positions < 0, positions + len(self), positions)

    def _numbers_at(self, positions: NDArray[np.int64]) -> NDArray[np.int64]:
        if isinstance(self._numbers, range):
            return self._numbers.start + positions * (self._numbers.step if len(self) > 1 else 1)
        return self._numbers[positions]

    def _check_range(self, position: int) -> None:
        if not -len(self) <= position < len(self):
            raise IndexError(
                f"{self._noun} {position} is out of range for {len(self)} {self._noun}s"
            )
