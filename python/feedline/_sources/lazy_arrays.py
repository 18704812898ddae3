"""Arrays that are read a part at a time, and never whole: HDF5, Zarr, and what else has a shape."""

import contextlib
import functools
import math
import sys
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._base.conversion import is_masked_array, is_tensor
from feedline._sources.row_set import RowSet
from feedline.errors import FailedPreconditionError

# One for all, since libraries such as netCDF's are not safe on threads even for different files.
_LOCK = threading.RLock()
_SAFE_ON_THREADS = ("numpy", "zarr", "h5py")


def is_lazy(data: Any) -> bool:
    """Also a NumPy array that the core could take only as a copy."""
    if isinstance(data, np.ndarray):
        is_swapped = data.dtype.kind in "iufcmM" and not data.dtype.isnative
        is_mapped_text = data.dtype.kind in "SU" and isinstance(data, np.memmap)
        return data.ndim > 0 and (is_swapped or is_mapped_text) and not is_masked_array(data)
    kind = type(data)
    if not (hasattr(kind, "__getitem__") and getattr(data, "shape", None)) or is_tensor(data):
        return False
    is_in_memory = any(hasattr(kind, name) for name in ("iloc", "columns", "__array_namespace__"))
    is_data_set = isinstance(data, getattr(sys.modules.get("torch.utils.data"), "Dataset", ()))
    is_array = hasattr(data, "dtype") or hasattr(kind, "__array__") or not hasattr(kind, "__len__")
    return is_array and not (is_in_memory or is_data_set)


class LazyRows(RowSet[Any]):
    def __init__(self, array: Any) -> None:
        self._array = array
        dtype = getattr(array, "dtype", None)
        self._dtype = dtype if isinstance(dtype, np.dtype) else np.dtype(object)
        chunk = (getattr(array, "chunks", None) or [1])[0]
        # The core refers to it weakly.
        self._read = functools.partial(
            _read, array, chunk if isinstance(chunk, int) else 1, self._stacks()
        )
        super().__init__()

    def _stacks(self) -> bool:
        return not self._dtype.hasobject

    def _open(self) -> _native.RowSet:
        rows, *rest = self._array.shape
        return _native.lazy_rows(
            self._read, rows, math.prod(rest) * self._dtype.itemsize, self._stacks()
        )

    def _has_rows_at_hand(self) -> bool:
        return False

    def _identity(self) -> str:
        """All of it is a column as any array is."""
        return "" if self._is_whole() else super()._identity()


def _read(array: Any, chunk: int, stacks: bool, numbers: NDArray[np.int64]) -> Any:
    """Rows that are adjacent, or lie in one chunk, are read together."""
    order = np.argsort(numbers, kind="stable")
    rising = numbers[order]
    is_apart = (np.diff(rising) > 1) & (np.diff(rising // chunk) > 0)
    parts = [_read_span(array, some) for some in np.split(rising, np.flatnonzero(is_apart) + 1)]
    if not stacks:
        rows = [row for part in parts for row in part]
        return tuple(rows[place] for place in np.argsort(order))
    join = np.ma.concatenate if any(map(is_masked_array, parts)) else np.concatenate
    stacked = parts[0] if len(parts) == 1 else join(parts)
    return stacked if np.array_equal(rising, numbers) else stacked[np.argsort(order)]


def _read_span(array: Any, rising: NDArray[np.int64]) -> Any:
    first, end = int(rising[0]), int(rising[-1]) + 1
    is_safe = type(array).__module__.partition(".")[0] in _SAFE_ON_THREADS
    holds_text = (getattr(getattr(array, "dtype", None), "metadata", None) or {}).get("vlen") is str
    with contextlib.nullcontext() if is_safe else _LOCK:
        span = (array.asstr() if holds_text and hasattr(array, "asstr") else array)[first:end]
        span = span.toarray() if hasattr(span, "toarray") else np.asanyarray(span)
    if span.shape[:1] != (end - first,):
        raise FailedPreconditionError(
            f"the array has changed since from_rows was called: it no longer has row {end - 1}"
        )
    is_each_once = len(rising) == end - first and bool(np.diff(rising).all())
    return span if is_each_once else span[rising - first]
