"""Arithmetic, casts and changes of shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._shapes import TensorShape
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    as_indices,
    convert_to_tensor,
    elementwise,
    known_sizes,
    of_one_dtype,
    stacked,
)


def add(x: Any, y: Any, name: str | None = None) -> Tensor:
    return elementwise(np.add, x, y)


def subtract(x: Any, y: Any, name: str | None = None) -> Tensor:
    return elementwise(np.subtract, x, y)


def multiply(x: Any, y: Any, name: str | None = None) -> Tensor:
    return elementwise(np.multiply, x, y)


def divide(x: Any, y: Any, name: str | None = None) -> Tensor:
    return elementwise(np.true_divide, x, y)


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    if isinstance(x, SparseTensor):
        return SparseTensor(x.indices, cast(x.values, dtype), x.dense_shape)
    tensor, target = convert_to_tensor(x), as_dtype(dtype)
    if target is tensor.dtype:
        return tensor
    if _dtypes.string in (tensor.dtype, target):
        raise TypeError(f"cannot cast {tensor.dtype!r} to {target!r}")
    return apply("cast", lambda a: a.astype(target._numpy), [tensor], target, tensor.shape)


def shape(input: Any, name: str | None = None, out_type: Any = _dtypes.int32) -> Tensor:
    tensor = convert_to_tensor(input)
    return apply("shape", np.shape, [tensor], as_dtype(out_type), [tensor.shape.ndims])


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    tensor, sizes = convert_to_tensor(tensor), as_indices(shape)
    new_shape = _reshaped(tensor.shape, known_sizes(sizes))
    return apply("reshape", np.reshape, [tensor, sizes], tensor.dtype, new_shape)


def _reshaped(old: TensorShape, sizes: list[int | None] | None) -> list[int | None] | None:
    if sizes is None:
        return None
    if not old.is_fully_defined() or None in sizes:
        return [None if size == -1 else size for size in sizes]
    total = math.prod(size or 0 for size in old)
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
    sizes = known and [None if axis is None else tensor.shape[axis] for axis in known]
    return apply("transpose", np.transpose, [tensor, axes], tensor.dtype, sizes)


def stack(values: Sequence[Any], axis: int = 0, name: str | None = None) -> Tensor:
    return stacked(list(values), axis)


def expand_dims(input: Any, axis: int, name: str | None = None) -> Tensor:
    return stacked([input], axis)


def concat(values: Sequence[Any], axis: int, name: str | None = None) -> Tensor:
    tensors = of_one_dtype(values if isinstance(values, list | tuple) else [values])
    merged = TensorShape(None)
    for tensor in tensors:
        merged = merged.merge_with(_with_size(tensor.shape, axis, None))
    sizes = [tensor.shape[axis] for tensor in tensors]
    joined = _with_size(merged, axis, None if None in sizes else sum(sizes))
    return apply("concat", lambda *a: np.concatenate(a, axis), tensors, tensors[0].dtype, joined)


def _with_size(shape: TensorShape, axis: int, size: int | None) -> list[int | None] | None:
    if shape.dims is None:
        return None
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"a tensor of shape {shape} has no axis {axis}")
    sizes = shape.as_list()
    sizes[axis] = size
    return sizes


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

    sizes = None if indices.shape.dims is None else indices.shape.as_list()
    if sizes is not None:
        sizes.insert(new_axis % (len(sizes) + 1), (known_sizes(depth) or [None])[0])
    return apply("one_hot", encode, [indices, depth, on, off], dtype, sizes)
