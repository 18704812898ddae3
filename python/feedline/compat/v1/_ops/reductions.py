"""Operations along axes: the `reduce_` family, `argmax`, `cumsum` and `matmul`."""

import functools
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._arithmetic import (
    ANY,
    BOOLS,
    FLOATS,
    NUMBERS,
    Rule,
    require_kind,
)
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._names import either
from feedline.compat.v1._ops.casts import cast
from feedline.compat.v1._shapes import (
    Sizes,
    TensorShape,
    broadcast,
    checked_axis,
    unknown_sizes,
)
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    as_axis,
    as_indices,
    convert_to_tensor,
    known_sizes,
    of_one_dtype,
)


class Reduction(Protocol):
    def __call__(
        self,
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor: ...


def reduce(rule: Rule, value: Any, axis: Any, keepdims: bool) -> Tensor:
    """`rule.fn(array, axes, keepdims=)` along `axis`, which may list several or be None for all."""
    tensor = convert_to_tensor(value)
    require_kind(rule.name, tensor.dtype, rule.kinds)
    inputs = [tensor] if axis is None else [tensor, as_indices(axis)]

    def run(array: Array, axes: Array | None = None) -> Any:
        with np.errstate(all="ignore"):
            listed = range(array.ndim) if axes is None else axes.ravel().tolist()
            return rule.fn(array, tuple(listed), keepdims=keepdims)

    if axis is None:
        shape = [] if not keepdims else [1] * len(tensor.shape) if tensor.shape else None
    else:
        shape = _reduced_shape(tensor.shape, known_sizes(inputs[1]), keepdims)
    return apply(rule.name, run, inputs, rule.result(tensor.dtype), shape)


def _reduced_shape(shape: TensorShape, axes: Sizes | None, keepdims: bool) -> Any:
    if not shape or axes is None or None in axes:
        return unknown_sizes(shape) if keepdims else None
    gone = {checked_axis(shape, axis or 0) for axis in axes}
    return [1 if i in gone else size for i, size in enumerate(shape) if keepdims or i not in gone]


def _reduction(name: str, fn: Callable[..., Any], kinds: str = NUMBERS) -> Reduction:
    rule = Rule(name, fn, kinds)

    def reduction(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axes = either(axis=axis, reduction_indices=reduction_indices)
        return reduce(
            rule, input_tensor, axes, bool(either(keepdims=keepdims, keep_dims=keep_dims))
        )

    return reduction


def _mean(array: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    """That of integers is rounded towards zero."""
    is_float = array.dtype.kind == "f"
    total = array.sum(axes, np.float64 if is_float else None, keepdims=keepdims)
    count = math.prod(array.shape[axis] for axis in axes)
    return total / count if is_float else (total - np.fmod(total, count)) // count


def _extreme(fn: np.ufunc, array: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    """That of no values is the far end of the dtype."""
    dtype = as_dtype(array.dtype)
    low, high = (-np.inf, np.inf) if dtype.is_floating else (dtype.min, dtype.max)
    return fn.reduce(array, axes, keepdims=keepdims, initial=low if fn is np.maximum else high)


def _log_sum_exp(array: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    top = np.nan_to_num(_extreme(np.maximum, array, axes, True), posinf=0, neginf=0)
    result = np.log(np.exp(array - top).sum(axes, keepdims=True)) + top
    return result if keepdims else result.squeeze(axes)


reduce_sum = _reduction(
    "reduce_sum", lambda a, axes, keepdims: a.sum(axes, a.dtype, None, keepdims)
)
reduce_prod = _reduction(
    "reduce_prod", lambda a, axes, keepdims: a.prod(axes, a.dtype, None, keepdims)
)
reduce_mean = _reduction("reduce_mean", _mean)
reduce_max = _reduction("reduce_max", functools.partial(_extreme, np.maximum))
reduce_min = _reduction("reduce_min", functools.partial(_extreme, np.minimum))
reduce_all = _reduction("reduce_all", np.all, BOOLS)
reduce_any = _reduction("reduce_any", np.any, BOOLS)
reduce_logsumexp = _reduction("reduce_logsumexp", _log_sum_exp, FLOATS)


def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    return reduce(Rule("reduce_std", np.std, FLOATS), input_tensor, axis, keepdims)


def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    return reduce(Rule("reduce_variance", np.var, FLOATS), input_tensor, axis, keepdims)


def count_nonzero(
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = _dtypes.int64,
    name: str | None = None,
) -> Any:
    rule = Rule("count_nonzero", np.count_nonzero, ANY, lambda _: _dtypes.int64)
    return cast(reduce(rule, input_tensor, axis, bool(keepdims)), dtype)


def argmax(
    input: Any,
    axis: Any = None,
    name: str | None = None,
    dimension: Any = None,
    output_type: Any = _dtypes.int64,
) -> Tensor:
    return _place_of(np.argmax, input, either(axis=axis, dimension=dimension), output_type)


def argmin(
    input: Any,
    axis: Any = None,
    name: str | None = None,
    dimension: Any = None,
    output_type: Any = _dtypes.int64,
) -> Tensor:
    return _place_of(np.argmin, input, either(axis=axis, dimension=dimension), output_type)


def _place_of(fn: Callable[..., Any], value: Any, axis: Any, dtype: Any) -> Tensor:
    rule = Rule(
        fn.__name__,
        lambda array, axes, keepdims: fn(array, *axes),
        NUMBERS + BOOLS,
        lambda _: as_dtype(dtype),
    )
    return reduce(rule, value, 0 if axis is None else axis, False)


def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    tensor, along = convert_to_tensor(x), as_axis(axis)
    require_kind("cumsum", tensor.dtype, NUMBERS)

    def run(array: Array) -> Array:
        order = slice(None, None, -1 if reverse else 1)
        sums = np.moveaxis(array, along, 0)[order].cumsum(0, array.dtype)
        if exclusive:
            sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
        return np.moveaxis(sums[order], 0, along)

    return apply("cumsum", run, [tensor], tensor.dtype, tensor.shape)


def matmul(
    a: Any, b: Any, transpose_a: bool = False, transpose_b: bool = False, *, name: str | None = None
) -> Tensor:
    left, right = of_one_dtype([a, b])
    require_kind("matmul", left.dtype, NUMBERS)
    rows, inner = _matrix_sizes(left, transpose_a)
    other_inner, columns = _matrix_sizes(right, transpose_b)
    if not inner.is_compatible_with(other_inner):
        raise ValueError(f"cannot multiply matrices of the shapes {left.shape} and {right.shape}")

    def run(x: Array, y: Array) -> Any:
        if min(x.ndim, y.ndim) < 2:
            raise ValueError(f"expected matrices, not the shapes {x.shape} and {y.shape}")
        return (x.swapaxes(-1, -2) if transpose_a else x) @ (
            y.swapaxes(-1, -2) if transpose_b else y
        )

    shape = broadcast(left.shape[:-2], right.shape[:-2]).concatenate([rows, columns])
    return apply("matmul", run, [left, right], left.dtype, shape)


def _matrix_sizes(tensor: Tensor, transposed: bool) -> tuple[Any, Any]:
    shape = tensor.shape.with_rank_at_least(2)
    rows, columns = shape._dim(-2), shape._dim(-1)
    return (columns, rows) if transposed else (rows, columns)
