"""Sparse tensors as strings, which queues can batch. The bytes are those of TensorFlow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline import ops
from feedline._records.messages import wire
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._ops.sparse import as_sparse
from feedline.compat.v1._sparse import SparseTensor, sparse_outputs
from feedline.compat.v1._tensor import Operation, Tensor, apply, convert_to_tensor

# TensorFlow's number for each dtype, by NumPy's name.
_DTYPE_CODES = {
    "float32": 1,
    "float64": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 5,
    "int8": 6,
    "object": 7,
    "int64": 9,
    "bool": 10,
    "uint16": 17,
    "float16": 19,
    "uint32": 22,
    "uint64": 23,
}


def serialize_sparse(
    sp_input: Any, name: str | None = None, out_type: Any = _dtypes.string
) -> Tensor:
    """Three strings: the indices, the values and the shape."""
    _require_strings(out_type)
    return apply("serialize_sparse", _serialized, as_sparse(sp_input)._parts, _dtypes.string, [3])


def serialize_many_sparse(
    sp_input: Any, name: str | None = None, out_type: Any = _dtypes.string
) -> Tensor:
    """Three strings for each row."""

    def rows(indices: Array, values: Array, shape: Array) -> Array:
        if len(shape) < 2:
            raise ValueError(f"the sparse tensor needs at least 2 axes, but has {len(shape)}")
        if np.any((indices < 0) | (indices >= shape)):
            raise ValueError(f"an index lies outside the shape {shape.tolist()}")
        masks = (indices[:, 0] == row for row in range(shape[0]))
        strings = [_serialized(indices[mask, 1:], values[mask], shape[1:]) for mask in masks]
        return np.array(strings, object).reshape(-1, 3)

    _require_strings(out_type)
    parts = as_sparse(sp_input)._parts
    return apply("serialize_many_sparse", rows, parts, _dtypes.string, [None, 3])


def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """Joins rows of three strings into a sparse tensor whose shape holds them all."""
    kind = _dtypes.as_dtype(dtype)
    decoders = ops.DecodeTensor("int64"), ops.DecodeTensor(kind.name), ops.DecodeTensor("int64")

    def join(rows: Array) -> Sequence[Any]:
        if rows.ndim != 2 or rows.shape[1] != 3 or not len(rows):
            raise ValueError(f"expected one or more rows of 3 strings, got the shape {rows.shape}")
        indices, values, shapes = (
            list(map(decode, column)) for decode, column in zip(decoders, rows.T, strict=True)
        )
        if len(ranks := set(map(len, shapes))) > 1:
            raise ValueError(f"cannot batch sparse tensors of the ranks {sorted(ranks)}")
        row_of_value = np.repeat(np.arange(len(values)), [len(row) for row in values])
        return (
            np.column_stack([row_of_value, np.concatenate(indices)]),
            np.concatenate(values),
            [len(shapes), *np.max(shapes, axis=0)],
        )

    strings = convert_to_tensor(serialized_sparse, _dtypes.string)
    strings.shape.with_rank(2)
    op = Operation("deserialize_many_sparse", join, [strings], sparse_outputs(kind, rank))
    return SparseTensor(*op.outputs)


def _require_strings(out_type: Any) -> None:
    if out_type != _dtypes.string:
        raise TypeError(f"out_type must be tf.string, not {out_type!r}")


def _serialized(*parts: Array) -> list[bytes]:
    return list(map(_tensor_proto, parts))


def _tensor_proto(array: Array) -> bytes:
    if array.dtype == object:
        content = b"".join([*(wire.varint(len(one)) for one in array.flat), *array.flat])
    else:
        content = array.tobytes()
    shape = b"".join(wire.delimited(2, _first_field(size)) for size in array.shape)
    start = _first_field(_DTYPE_CODES[array.dtype.name]) + wire.delimited(2, shape)
    return start + (wire.delimited(4, content) if content else b"")


def _first_field(number: int) -> bytes:
    """Protobuf leaves out a 0."""
    return wire.varint(1 << 3 | wire.VARINT) + wire.varint(number) if number else b""
