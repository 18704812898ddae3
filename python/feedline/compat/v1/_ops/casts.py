"""Changes of dtype."""

from typing import Any, Protocol

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType, as_dtype
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    convert_to_tensor,
)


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
