"""From lists and array-likes to arrays, with no value changed."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray


@functools.cache
def bfloat16() -> np.dtype[Any]:
    """The type of `ml_dtypes`, which JAX and TensorFlow use too."""
    try:
        import ml_dtypes
    except ImportError as missing:
        raise ImportError("bfloat16 needs ml_dtypes: pip install ml_dtypes") from missing
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__name__ == "bfloat16"


def is_number_type(dtype: np.dtype[Any]) -> bool:
    """Whether the core has it, in some byte order. Long doubles are the numbers that it lacks."""
    if dtype.kind == "c":
        return dtype.itemsize <= 16
    return (dtype.kind in "biuf" and dtype.itemsize <= 8) or is_bfloat16(dtype)


def to_plain_array(value: Any) -> NDArray[Any] | str | None:
    """An array of native numbers or of objects; or why there is none; or None for a non-value."""
    if not (isinstance(value, list | range) or _is_array_like(value)):
        return None
    try:
        # NumPy's own strings would lose their trailing zero bytes.
        array = np.asarray(value, dtype=object if _starts_with_text(value) else None)
    except ValueError:
        return "the items of a list differ in length; use a Ragged"
    if array.dtype.kind in "SUT":
        return np.asarray(value, dtype=object)
    if array.dtype.kind == "O":
        return array
    if array.dtype == np.float64 and array.size and _holds_only_integers(value):
        # NumPy rounds a list to floats if some of its integers need uint64 and others look signed.
        try:
            return np.asarray(value, object).astype(np.int64 if array.min() < 0 else np.uint64)
        except OverflowError:
            return "the integers of a list fit neither int64 nor uint64"
    if not is_number_type(array.dtype):
        return f"an array of {array.dtype} is not a value"
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _is_array_like(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def _holds_only_integers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_holds_only_integers, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biu"
    return isinstance(value, int | range)


def _starts_with_text(value: Any) -> bool:
    for _ in range(64):  # a list may hold itself
        if isinstance(value, list | tuple) and value:
            value = value[0]
    return isinstance(value, bytes | str)
