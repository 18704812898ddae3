"""How the rarer of Python's objects become arrays, dicts and text.

The core does dicts, lists, numbers, text and NumPy's arrays itself. For any other object it calls
one of the three rules here, each of which takes it a step closer to those.
"""

import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline._base.arrays import bfloat16, is_number_type

# The modes of Pillow whose numbers are no grey or RGB values.
_OTHER_COLOURS = frozenset({"P", "PA", "CMYK", "YCbCr", "LAB", "HSV"})
_TIME_UNITS = ("generic", "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as")


class Step(NamedTuple):
    value: Any = None
    refusal: str | None = None
    time_unit: int = 0  # a place in `_TIME_UNITS`


def by_nature(value: Any, is_early: bool) -> Step:
    """At the end of a stream. What it refuses leaves as it is."""
    if isinstance(value, Mapping | os.PathLike) or _is_array_by_nature(value):
        return for_arrays(value, is_early)
    return Step(refusal="it is no array")


def may_be_array(value: Any) -> bool:
    """False if `by_nature` would leave it and all its parts alone."""
    if isinstance(value, list):
        return not (value and isinstance(value[0], dict))
    is_scalar = isinstance(value, str | bytes | int | float | complex)
    return is_scalar or isinstance(value, Mapping | os.PathLike) or _is_array_by_nature(value)


def for_image_ops(value: Any, is_early: bool) -> Step:
    if _has_other_colours(value):
        return Step(np.asarray(value.convert("RGB")))
    return for_arrays(value, is_early)


def for_arrays(value: Any, is_early: bool) -> Step:
    """With `is_early`, it refuses what an image op would take in another way."""
    if is_early and _has_other_colours(value):
        return Step(refusal="its numbers may be labels or colours")
    if (named := _by_name(value)) is not None:
        return Step(named)
    if isinstance(value, tuple):
        return Step(tuple(value))
    if isinstance(value, os.PathLike):
        return Step(os.fspath(value))
    if isinstance(value, bytearray | memoryview):
        return Step(bytes(value))
    if is_masked_array(value):
        return _unmasked(value)
    if isinstance(value, range) or _is_array_like(value):
        return _plain(_array_of_tensor(value) if is_tensor(value) else np.asarray(value))
    return Step(
        refusal=f"an object of type {type(value).__name__!r} cannot become an array; "
        "convert it in a map, leave it out with select, or batch with collate="
    )


def as_array(value: Any) -> NDArray[Any]:
    """As `np.asarray`, but it takes any tensor, and times become their counts."""
    if is_tensor(value):
        return _array_of_tensor(value)
    array = np.asarray(value)
    if array.dtype.kind not in "mM":
        return array
    return array.view(np.dtype(np.int64).newbyteorder(array.dtype.byteorder))


def _array_of_tensor(tensor: Any) -> NDArray[Any]:
    torch = sys.modules["torch"]
    if tensor.dtype == torch.bfloat16:
        return _array_of_tensor(tensor.detach().view(torch.int16)).view(bfloat16())
    return np.asarray(tensor.numpy(force=True))


def opened(value: Any) -> Any:
    """A dict or tuple of the parts that key paths name; or `value` itself, if it has none."""
    if isinstance(value, list) and value and all(isinstance(one, Mapping) for one in value):
        keys = dict.fromkeys(key for one in value for key in one)
        return {key: [one.get(key) for one in value] for key in keys}
    if (named := _by_name(value)) is not None:
        return named if all(isinstance(key, str) for key in named) else value
    return tuple(value) if isinstance(value, list | tuple) else value


def find_path(element: Any, path: str) -> tuple[Any, Callable[[Any], Any]] | None:
    """The value at a key path, and a function that gives the element with another value there."""
    parts = opened(element)
    join: Callable[[dict[str, Any]], Any]
    if isinstance(parts, tuple):
        named, join = {str(i): one for i, one in enumerate(parts)}, _tuple_of_values
    elif type(parts) is dict:
        named, join = parts, dict
    else:
        return None
    if path in named:
        return named[path], lambda value: join({**named, path: value})
    for cut in (i for i, character in enumerate(path) if character == "/"):
        name = path[:cut]
        if name in named and (found := find_path(named[name], path[cut + 1 :])):
            inner, put = found
            return inner, lambda value: join({**named, name: put(value)})  # noqa: B023
    return None


def _tuple_of_values(named: dict[str, Any]) -> Any:
    return tuple(named.values())


def _by_name(value: Any) -> dict[Any, Any] | None:
    split = _splitter(type(value))  # type: ignore[arg-type]
    return None if split is None else split(value)


@functools.lru_cache(256)
def _splitter(kind: type) -> Callable[[Any], dict[Any, Any] | None] | None:
    if issubclass(kind, Mapping):
        return dict
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
        return lambda value: {name: getattr(value, name) for name in names}
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return lambda value: dict(zip(value._fields, value, strict=True))
    if issubclass(kind, np.ndarray | np.void):
        return _fields_of
    if hasattr(kind, "column_names") and hasattr(kind, "to_pydict"):  # pyarrow's tables
        return lambda table: {name: _column(table[name]) for name in table.column_names}
    if hasattr(kind, "columns") and hasattr(kind, "__array__"):  # pandas' and polars'
        return lambda frame: {name: _column(frame[name]) for name in frame.columns}
    return _labelled_values if hasattr(kind, "index") and hasattr(kind, "iloc") else None


def _fields_of(record: Any) -> dict[str, Any] | None:
    names = record.dtype.names
    return None if names is None else {name: record[name] for name in names}


def _labelled_values(series: Any) -> dict[str, Any] | None:
    """A row of a data frame is a series whose labels are the names of the columns."""
    is_row = len(series) > 0 and all(isinstance(label, str) for label in series.index)
    return dict(series.items()) if is_row else None


def _column(column: Any) -> Any:
    """NumPy would make floats of whole numbers with gaps, and so round them."""
    has_gaps = getattr(column, "null_count", 0)
    if has_gaps() if callable(has_gaps) else has_gaps:
        return column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
    return np.asarray(column)


def _unmasked(value: Any) -> Step:
    if value is np.ma.masked:
        return Step(None)
    if not np.ma.is_masked(value):
        return _plain(np.asarray(value.data))
    if value.dtype.kind in "fU":
        return _plain(value.filled(np.nan if value.dtype.kind == "f" else ""))
    return Step(
        refusal=f"an array of {value.dtype} has masked values, and only floats and text have "
        "something to stand for those; fill them, or batch with collate="
    )


def _plain(array: NDArray[Any]) -> Step:
    if array.dtype.kind in "OSUT":
        items = array.tolist()
        is_itself = array.ndim == 0 and _is_array_like(items)
        return Step(refusal="it holds no numbers") if is_itself else Step(items)
    if array.dtype.kind in "mM":
        unit, _ = np.datetime_data(array.dtype)
        return _plain(as_array(array))._replace(time_unit=_TIME_UNITS.index(unit))
    if not is_number_type(array.dtype):
        return Step(refusal=f"an array of {array.dtype} is not a value")
    return Step(array.astype(array.dtype.newbyteorder("="), copy=False)[()])


def _is_array_like(value: Any) -> bool:
    # By its type, since Pillow copies all its pixels to give the interface.
    names = ("__array__", "__array_interface__")
    return any(hasattr(type(value), name) for name in names) or names[1] in getattr(
        value, "__dict__", ()
    )


def _is_array_by_nature(value: Any) -> bool:
    """Not where NumPy's plain array would lose names, a mask or a unit."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind not in "mMV" and not is_masked_array(value)
    if is_tensor(value):
        return str(value.layout) == "torch.strided" and not (value.is_nested or value.is_quantized)
    return isinstance(value, range) or (_is_array_like(value) and _by_name(value) is None)


def _has_other_colours(value: Any) -> bool:
    return is_pillow_image(value) and value.mode in _OTHER_COLOURS


def is_masked_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_pillow_image(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))
