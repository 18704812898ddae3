"""Picking items of a tensor, and putting them in another order."""

import builtins
import functools
from typing import Any, NamedTuple

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._shapes import (
    TensorShape,
    broadcast,
    checked_axis,
    replace_axis,
)
from feedline.compat.v1._tensor import (
    Kind,
    Operation,
    Tensor,
    apply,
    as_axis,
    as_indices,
    convert_to_tensor,
    known_sizes,
    of_one_dtype,
)

newaxis = None


class _Unique(NamedTuple):
    y: Tensor
    idx: Tensor


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """`size[i]` items from `begin[i]` on each axis; -1 takes all that are left."""
    inputs = tensor, begin, size = convert_to_tensor(input_), as_indices(begin), as_indices(size)
    sizes = known_sizes(size)
    if sizes is not None:
        starts = known_sizes(begin) or [None] * len(sizes)
        sizes = [
            n if n != -1 else None if at is None else tensor.shape._dim(i) - at
            for i, (at, n) in enumerate(zip(starts, sizes, strict=True))
        ]

    def cut(array: Array, begin: Array, size: Array) -> Array:
        return window(array, begin.tolist(), size.tolist())

    return apply("slice", cut, inputs, tensor.dtype, sizes)


def window(array: Array, begin: list[int], size: list[int]) -> Array:
    key = []
    for length, start, count in zip(array.shape, begin, size, strict=True):
        end = length if count == -1 else start + count
        if not 0 <= start <= end <= length:
            raise ValueError(f"{size} items from {begin} do not fit in the shape {array.shape}")
        key.append(builtins.slice(start, end))
    return array[tuple(key)]


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    *,
    name: str | None = None,
) -> Tensor:
    """`input_[begin[0]:end[0]:strides[0], ...]`. Bit `i` of each mask changes part `i` of that."""

    def part(bit: int, start: Any, stop: Any, step: Any) -> Any:
        if bit & (ellipsis_mask | new_axis_mask):
            return ... if bit & ellipsis_mask else None
        if bit & shrink_axis_mask:
            return start
        return builtins.slice(
            None if bit & begin_mask else start, None if bit & end_mask else stop, step
        )

    starts = list(begin)
    steps = [1] * len(starts) if strides is None else strides
    bounds = enumerate(zip(starts, end, steps, strict=True))
    return convert_to_tensor(input_)[tuple(part(1 << i, *one) for i, one in bounds)]


def gather(
    params: Any,
    indices: Any,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: Any = None,
) -> Tensor:
    tensor, places = convert_to_tensor(params), as_indices(indices)
    along = 0 if axis is None else as_axis(axis)

    def run(array: Array, places: Array) -> Any:
        require_inside(places.reshape(-1, 1), [array.shape[along]])
        return array.take(places, along)

    shape = replace_axis(tensor.shape, along, places.shape)
    return apply("gather", run, [tensor, places], tensor.dtype, shape)


def gather_nd(params: Any, indices: Any, name: str | None = None) -> Tensor:
    tensor, places = convert_to_tensor(params), as_indices(indices)
    depth = places.shape.with_rank_at_least(1)._dim(-1).value

    def run(array: Array, places: Array) -> Any:
        require_inside(places, array.shape[: places.shape[-1]])
        return array[tuple(np.moveaxis(places, -1, 0))]

    shape = (
        None
        if depth is None
        else places.shape[:-1] + tensor.shape.with_rank_at_least(depth)[depth:]
    )
    return apply("gather_nd", run, [tensor, places], tensor.dtype, shape)


def require_inside(places: Array, sizes: Any) -> None:
    """The last axis of `places` has an index for each of `sizes`. None may be negative."""
    outside = ((places < 0) | (places >= sizes)).any(-1)
    if outside.any():
        index, shape = places[outside][0].tolist(), list(map(int, sizes))
        raise ValueError(f"the index {index} lies outside the shape {shape}")


def boolean_mask(tensor: Any, mask: Any, name: str | None = None, axis: Any = None) -> Tensor:
    tensor, mask = convert_to_tensor(tensor), convert_to_tensor(mask)
    if not mask.shape.ndims:
        raise ValueError(f"mask must have a known number of axes above 0, not {mask.shape}")
    first = 0 if axis is None else as_axis(axis)
    end = first + len(mask.shape)
    tensor.shape[first:end].assert_is_compatible_with(mask.shape)

    def run(array: Array, mask: Array) -> Any:
        key: Any = (*[builtins.slice(None)] * first, mask.astype(bool, copy=False))
        return array[key]

    shape = tensor.shape[:first].concatenate([None]) + tensor.shape[end:]
    return apply("boolean_mask", run, [tensor, mask], tensor.dtype, shape)


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """`x` and `y` have one shape. A `condition` with a single axis chooses whole rows of them."""
    if x is None or y is None:
        return where_v2(condition, x, y)
    chosen, (a, b) = convert_to_tensor(condition, _dtypes.bool), of_one_dtype([x, y])

    def run(chosen: Array, a: Array, b: Array) -> Array:
        _selected_shape(*(TensorShape(array.shape) for array in (chosen, a, b)))
        return np.where(chosen.reshape(chosen.shape + (1,) * (a.ndim - chosen.ndim)), a, b)

    shape = _selected_shape(chosen.shape, a.shape, b.shape)
    return apply("where", run, [chosen, a, b], a.dtype, shape)


def _selected_shape(condition: TensorShape, x: TensorShape, y: TensorShape) -> TensorShape:
    shape = x.merge_with(y)
    if condition.ndims == 1:
        return shape[:1].merge_with(condition).concatenate(shape[1:]) if shape else shape
    return shape.merge_with(condition) if condition.ndims else shape


def where_v2(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """Broadcasts all three. Without `x` and `y`, it gives the indices of what is true."""
    if (x is None) != (y is None):
        raise ValueError("give both x and y, or neither")
    if x is None:
        tensor = convert_to_tensor(condition)
        return apply("where", np.argwhere, [tensor], _dtypes.int64, [None, tensor.shape.ndims])
    inputs = [convert_to_tensor(condition, _dtypes.bool), *of_one_dtype([x, y])]
    shape = functools.reduce(broadcast, (tensor.shape for tensor in inputs))
    return apply("where", np.where, inputs, inputs[1].dtype, shape)


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    tensor, axes = convert_to_tensor(tensor), as_indices(axis)
    axes.shape.assert_has_rank(1)
    known = [axis for axis in known_sizes(axes) or () if axis is not None]
    if tensor.shape and len({checked_axis(tensor.shape, axis) for axis in known}) < len(known):
        raise ValueError(f"an axis comes twice in {known}")
    return apply(
        "reverse",
        lambda array, axes: np.flip(array, axes.tolist()),
        [tensor, axes],
        tensor.dtype,
        tensor.shape,
        Kind.MOVING,
    )


def unique(x: Any, out_idx: Any = _dtypes.int32, name: str | None = None) -> _Unique:
    """The different values in the order of their first coming, and each item's place among them."""
    tensor = convert_to_tensor(x)

    def run(array: Array) -> tuple[list[Any], list[int]]:
        places: dict[Any, int] = {}
        indices = [places.setdefault(item, len(places)) for item in array.tolist()]
        return list(places), indices

    outputs = [(tensor.dtype, [None]), (as_dtype(out_idx), tensor.shape.with_rank(1))]
    return _Unique(*Operation("unique", run, [tensor], outputs).outputs)
