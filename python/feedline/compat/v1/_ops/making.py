"""Tensors made from a shape, a range or indices."""

import math
from typing import Any

import numpy as np

from feedline.compat.v1 import _arithmetic, _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._ops import shaping
from feedline.compat.v1._ops.casts import cast
from feedline.compat.v1._ops.elementwise import maximum
from feedline.compat.v1._ops.reductions import reduce_max
from feedline.compat.v1._shapes import (
    broadcast,
    insert_axis,
)
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    as_indices,
    constant,
    convert_to_tensor,
    known_size,
    known_sizes,
    of_one_dtype,
)

_WIDENING = [_dtypes.int32, _dtypes.int64, _dtypes.float32, _dtypes.float64]


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    sizes, item = as_indices(dims), convert_to_tensor(value)
    item.shape.assert_has_rank(0)
    return apply("fill", np.full, [sizes, item], item.dtype, known_sizes(sizes))


def zero_of(dtype: DType) -> Tensor:
    return constant(b"" if dtype is _dtypes.string else 0, dtype)


def zeros(shape: Any, dtype: Any = _dtypes.float32, name: str | None = None) -> Tensor:
    return fill(shape, zero_of(as_dtype(dtype)))


def ones(shape: Any, dtype: Any = _dtypes.float32, name: str | None = None) -> Tensor:
    return fill(shape, constant(1, dtype))


def zeros_like(
    tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    model = convert_to_tensor(tensor)
    return zeros(shaping.shape(model), dtype or model.dtype)


def ones_like(
    tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    model = convert_to_tensor(tensor)
    return ones(shaping.shape(model), dtype or model.dtype)


def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
    given = (0, start, delta) if limit is None else (start, limit, delta)
    bounds = [convert_to_tensor(value) for value in given]
    for bound in bounds:
        bound.shape.assert_has_rank(0)
        if bound.dtype not in _WIDENING:
            raise TypeError(f"range does not take {bound.dtype!r}; use tf.cast")
    kind = as_dtype(dtype or max((bound.dtype for bound in bounds), key=_WIDENING.index))
    bounds = [
        cast(value, kind) if isinstance(value, Tensor) else constant(value, kind) for value in given
    ]

    def count(start: Array, limit: Array, delta: Array) -> Any:
        return start + np.arange(_range_length(start, limit, delta), dtype=start.dtype) * delta

    known = [bound._constant for bound in bounds if bound._constant is not None]
    return apply("range", count, bounds, kind, [_range_length(*known) if len(known) == 3 else None])


def _range_length(start: Array, limit: Array, delta: Array) -> int:
    if delta == 0 or (limit < start if delta > 0 else limit > start):
        raise ValueError(f"steps of {delta} do not lead from {start} to {limit}")
    return math.ceil(float((limit - start) / delta))


def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Tensor:
    ends, count = of_one_dtype([start, stop]), as_indices(num)
    dtype = _arithmetic.DIVIDE.result(ends[0].dtype)
    shape = [known_size(count)] + broadcast(ends[0].shape, ends[1].shape)  # noqa: RUF005
    return apply(
        "linspace", lambda a, b, n: np.linspace(a, b, int(n)), [*ends, count], dtype, shape
    )


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = _dtypes.bool, name: str | None = None
) -> Any:
    counts = convert_to_tensor(lengths)
    places = range(maximum(reduce_max(counts), 0) if maxlen is None else maxlen)
    return cast(places < cast(counts, places.dtype)[..., None], dtype)


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    given = [value for value in (on_value, off_value) if value is not None]
    dtype = as_dtype(dtype or (of_one_dtype(given)[0].dtype if given else _dtypes.float32))
    on = convert_to_tensor(1 if on_value is None else on_value, dtype)
    off = convert_to_tensor(0 if off_value is None else off_value, dtype)
    indices, depth, new_axis = as_indices(indices), as_indices(depth), -1 if axis is None else axis

    def encode(indices: Array, depth: Array, on: Array, off: Array) -> Array:
        is_on = indices[..., None] == np.arange(int(depth))
        return np.moveaxis(np.where(is_on, on, off), -1, new_axis)

    sizes = insert_axis(indices.shape, new_axis, known_size(depth))
    return apply("one_hot", encode, [indices, depth, on, off], dtype, sizes)
