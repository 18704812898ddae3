"""Asking for a tensor's shape, and changing it."""

import math
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._names import either
from feedline.compat.v1._ops.casts import cast
from feedline.compat.v1._shapes import (
    Sizes,
    TensorShape,
    broadcast,
    checked_axis,
)
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._tensor import (
    Kind,
    Tensor,
    apply,
    as_axis,
    as_indices,
    constant,
    convert_to_tensor,
    known_sizes,
    stacked,
)


def shape(input: Any, name: str | None = None, out_type: Any = _dtypes.int32) -> Any:
    if isinstance(input, SparseTensor):
        return cast(input.dense_shape, out_type)
    tensor = convert_to_tensor(input)
    if tensor.shape.is_fully_defined():
        return constant(tensor.shape.as_list(), out_type)
    sizes = apply("shape", np.shape, [tensor], as_dtype(out_type), [tensor.shape.ndims])
    if tensor.shape:
        sizes._learn(tensor.shape.as_list())
    return sizes


def size(input: Any, name: str | None = None, out_type: Any = _dtypes.int32) -> Tensor:
    return apply("size", np.prod, [shape(input, out_type=_dtypes.int64)], as_dtype(out_type), [])


def rank(input: Any, name: str | None = None) -> Tensor:
    sizes = shape(input)
    if sizes.shape.is_fully_defined():
        return constant(sizes.shape[0])
    return apply("rank", len, [sizes], _dtypes.int32, [])


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    """`set_shape` that is also checked when the graph runs."""
    tensor, wanted = convert_to_tensor(x), TensorShape(shape)

    def check(array: Array) -> Array:
        wanted.assert_is_compatible_with(array.shape)
        return array

    return apply("ensure_shape", check, [tensor], tensor.dtype, tensor.shape.merge_with(wanted))


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    tensor, sizes = convert_to_tensor(tensor), as_indices(shape)
    new_shape = _reshaped(tensor.shape, known_sizes(sizes))
    return apply("reshape", np.reshape, [tensor, sizes], tensor.dtype, new_shape, Kind.MOVING)


def _reshaped(old: TensorShape, sizes: Sizes | None) -> Sizes | None:
    if sizes is None:
        return None
    total = old.num_elements()
    if total is None or None in sizes:
        return [None if size == -1 else size for size in sizes]
    given = math.prod(size or 0 for size in sizes if size != -1)
    result = [total // max(given, 1) if size == -1 else size for size in sizes]
    if math.prod(size or 0 for size in result) != total:
        raise ValueError(f"cannot reshape a tensor of shape {old} to {sizes}")
    return result


def transpose(a: Any, perm: Any = None, name: str | None = None, conjugate: bool = False) -> Tensor:
    tensor = convert_to_tensor(a)
    if perm is None:
        return apply("transpose", np.transpose, [tensor], tensor.dtype, tensor.shape[::-1])
    axes = as_indices(perm)
    known = known_sizes(axes)
    sizes = known and [None if axis is None else tensor.shape._dim(axis).value for axis in known]
    return apply("transpose", np.transpose, [tensor, axes], tensor.dtype, sizes)


def expand_dims(input: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    if (at := either(axis=axis, dim=dim)) is None:
        raise ValueError("expand_dims needs an axis")
    return stacked([input], as_axis(at))


def squeeze(
    input: Any, axis: Any = None, name: str | None = None, squeeze_dims: Any = None
) -> Tensor:
    tensor, given = convert_to_tensor(input), either(axis=axis, squeeze_dims=squeeze_dims)
    axes = None if given is None else tuple(np.ravel(given).tolist()) or None
    sizes = _squeezed(tensor.shape, axes)
    return apply("squeeze", lambda a: a.squeeze(axes), [tensor], tensor.dtype, sizes, Kind.MOVING)


def _squeezed(old: TensorShape, axes: tuple[int, ...] | None) -> Any:
    if axes is None:
        return [size for size in old.as_list() if size != 1] if old.is_fully_defined() else None
    if not old:
        return None
    gone = {checked_axis(old, axis) for axis in axes}
    if not all(old._dim(axis).is_compatible_with(1) for axis in gone):
        raise ValueError(f"cannot squeeze the axes {list(axes)} of the shape {old}")
    return [size for axis, size in enumerate(old) if axis not in gone]


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    tensor, sizes = convert_to_tensor(input), as_indices(shape)
    wanted = TensorShape(known_sizes(sizes))
    wanted.assert_is_compatible_with(broadcast(tensor.shape, wanted))
    return apply("broadcast_to", np.broadcast_to, [tensor, sizes], tensor.dtype, wanted)
