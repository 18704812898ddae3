"""Joining tensors, taking them apart, and making them larger."""

import functools
import itertools
from typing import Any

import numpy as np

from feedline.compat.v1._dimension import Dimension
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._ops.making import zero_of
from feedline.compat.v1._shapes import (
    Sizes,
    TensorShape,
    merged,
    replace_axis,
    unknown_sizes,
)
from feedline.compat.v1._tensor import (
    Kind,
    Operation,
    Tensor,
    apply,
    as_axis,
    as_indices,
    constant,
    convert_to_tensor,
    known_size,
    known_sizes,
    of_one_dtype,
    stacked,
)


def stack(values: Any, axis: int = 0, name: str | None = None) -> Tensor:
    if isinstance(values, Tensor) and axis == 0:
        return values
    parts = list(values)
    return stacked(parts, axis) if parts else constant([])


def concat(values: Any, axis: Any, name: str | None = None) -> Tensor:
    tensors, along = (
        of_one_dtype(values if isinstance(values, list | tuple) else [values]),
        as_axis(axis),
    )
    others = merged(replace_axis(tensor.shape, along, [None]) for tensor in tensors)
    shape = replace_axis(others, along, [sum(tensor.shape._dim(along) for tensor in tensors)])
    return apply(
        "concat", lambda *a: np.concatenate(a, along), tensors, tensors[0].dtype, shape, Kind.MOVING
    )


def unstack(
    value: Any, num: int | None = None, axis: int = 0, name: str | None = None
) -> list[Tensor]:
    tensor = convert_to_tensor(value)
    shape = replace_axis(tensor.shape, axis, [])
    count = tensor.shape._dim(axis).merge_with(num).value
    if count is None:
        raise ValueError(f"axis {axis} of the shape {tensor.shape} is unknown; give num")

    def run(array: Array) -> list[Any]:
        if array.shape[axis] != count:
            raise ValueError(f"axis {axis} of the shape {array.shape} is not {count} long")
        return list(np.moveaxis(array, axis, 0))

    return list(
        Operation("unstack", run, [tensor], [(tensor.dtype, shape)] * count, Kind.MOVING).outputs
    )


def split(
    value: Any,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: int | None = None,
    name: str | None = None,
) -> list[Tensor]:
    tensor, along, splits = convert_to_tensor(value), as_axis(axis), as_indices(num_or_size_splits)
    replace_axis(tensor.shape, along, [])  # which checks the axis
    known = known_size(splits) if splits.shape.ndims == 0 else known_sizes(splits)
    if known is None and num is None:
        raise ValueError("the number of parts is unknown; give num")
    sizes = _part_sizes(
        tensor.shape._dim(along).value, [None] * (num or 0) if known is None else known
    )

    def run(array: Array, splits: Array) -> list[Array]:
        ends = list(
            itertools.accumulate(n or 0 for n in _part_sizes(array.shape[along], splits.tolist()))
        )
        return np.split(array, ends[:-1], along)

    outputs = [(tensor.dtype, replace_axis(tensor.shape, along, [size])) for size in sizes]
    return list(Operation("split", run, [tensor, splits], outputs).outputs)


def _part_sizes(total: int | None, splits: int | Sizes) -> Sizes:
    """`splits` is a number of equal parts, or their sizes, in which -1 takes what is left."""
    if isinstance(splits, int):
        if splits <= 0 or (total or 0) % splits:
            raise ValueError(f"cannot split an axis of {total} into {splits} equal parts")
        return [None if total is None else total // splits] * splits
    if total is None or None in splits:
        return [None if size == -1 else size for size in splits]
    left = total - sum(size or 0 for size in splits if size != -1)
    sizes = [left if size == -1 else size or 0 for size in splits]
    if splits.count(-1) > 1 or sum(sizes) != total or min(sizes) < 0:
        raise ValueError(f"cannot split an axis of {total} into parts of {splits}")
    return [*sizes]


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    tensor, counts = convert_to_tensor(input), as_indices(multiples)
    shape = unknown_sizes(tensor.shape)
    if (known := known_sizes(counts)) is not None:
        pairs = zip(
            tensor.shape.with_rank(len(known)).dims or (), map(Dimension, known), strict=True
        )
        shape = TensorShape(
            0 if 0 in (size.value, count.value) else size * count for size, count in pairs
        )

    def run(array: Array, counts: Array) -> Array:
        if counts.shape != (array.ndim,):
            raise ValueError(f"multiples is {counts}, but the shape is {array.shape}")
        return np.tile(array, counts)

    return apply("tile", run, [tensor, counts], tensor.dtype, shape)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: Any = 0,
) -> Tensor:
    tensor, widths, how = convert_to_tensor(tensor), as_indices(paddings), mode.lower()
    if how not in ("constant", "reflect", "symmetric"):
        raise ValueError(f'mode must be "CONSTANT", "REFLECT" or "SYMMETRIC", not {mode!r}')
    is_zero = isinstance(constant_values, int) and constant_values == 0
    filler = zero_of(tensor.dtype) if is_zero else convert_to_tensor(constant_values, tensor.dtype)
    rank = widths.shape.merge_with([tensor.shape.ndims, 2])._dim(0).value
    shape = None
    if rank is not None:
        known = TensorShape(known_sizes(widths)).with_rank(2 * rank).dims or []
        sides = zip(tensor.shape.with_rank(rank).dims or (), known[::2], known[1::2], strict=True)
        shape = list(map(sum, sides))
    return apply(
        "pad", functools.partial(_padded, how), [tensor, widths, filler], tensor.dtype, shape
    )


def _padded(mode: Any, array: Array, widths: Array, filler: Array) -> Array:
    if widths.shape != (array.ndim, 2):
        raise ValueError(f"paddings is {widths.tolist()}, but the shape is {array.shape}")
    if mode == "constant":
        return np.pad(array, widths, constant_values=filler)
    if (widths.max(1) > np.subtract(array.shape, mode == "reflect")).any():
        raise ValueError(f"the shape {array.shape} is too small to mirror by {widths.tolist()}")
    return np.pad(array, widths, mode)
