"""Changes of dtype."""

import builtins
import functools
import itertools
import math
import operator
import re
import sys
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from feedline.compat.v1 import _arithmetic, _dtypes
from feedline.compat.v1._arithmetic import ANY, BOOLS, FLOATS, NUMBERS, SIGNED, Rule, division, predicate, require_kind
from feedline.compat.v1._dtypes import Array, DType, as_dtype, to_array
from feedline.compat.v1._graph import Runner, control_dependencies
from feedline.compat.v1._shapes import Sizes, TensorShape, broadcast, checked_axis, insert_axis, merged, replace_axis, unknown_sizes
from feedline.compat.v1._sparse import SparseTensor, sparse_outputs
from feedline.compat.v1._structure import leaves, map_leaves, with_leaves
from feedline.compat.v1._tensor import Kind, Operation, Tensor, apply, apply_random, as_axis, as_indices, constant, convert_to_tensor, elementwise, known_size, known_sizes, of_one_dtype, placeholder, serial_numbers, stacked
from feedline.errors import InvalidArgumentError, OutOfRangeError


class Conversion(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Any: ...


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    if isinstance(x, SparseTensor):
        return SparseTensor(x.indices, cast(x.values, dtype), x.dense_shape)
    tensor, target = convert_to_tensor(x), as_dtype(dtype)
    if target is tensor.dtype:
        return tensor
    if _dtypes.string in (tensor.dtype, target):
        raise TypeError(f"cannot cast {tensor.dtype!r} to {target!r}")
    result = apply("cast", lambda a: a.astype(target._numpy), [tensor], target, tensor.shape)
    if {tensor.dtype, target} == {_dtypes.int32, _dtypes.int64}:
        result._partly_known = tensor._partly_known  # It may be a shape.
    return result


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    tensor, target = convert_to_tensor(value), as_dtype(dtype)
    source = tensor.dtype
    low, high = max(float(source.min), float(target.min)), min(float(source.max), float(target.max))

    def convert(array: Array) -> Array:
        # The bounds are put in afterwards, since the source's dtype may have to round them.
        result = np.where((array <= low) | (array >= high), 0, array).astype(target._numpy)
        result[array <= low] = source.min if low > float(target.min) else target.min
        result[array >= high] = source.max if high < float(target.max) else target.max
        return result

    return apply("saturate_cast", convert, [tensor], target, tensor.shape)


def _conversion(dtype: DType) -> Conversion:
    return lambda x, name=None: cast(x, dtype)


to_float, to_double = _conversion(_dtypes.float32), _conversion(_dtypes.float64)
to_int32, to_int64 = _conversion(_dtypes.int32), _conversion(_dtypes.int64)
