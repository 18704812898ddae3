"""Sparse tensors, which is how TensorFlow 1 hands out features of varying length."""

from typing import Any, NamedTuple

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType
from feedline.compat.v1._graph import given_or_default
from feedline.compat.v1._shapes import TensorShape
from feedline.compat.v1._tensor import convert_to_tensor, known_sizes


class SparseTensorValue(NamedTuple):
    indices: Array
    values: Array
    dense_shape: Array


class SparseTensor:
    """`values` at `indices` of an otherwise empty tensor of `dense_shape`."""

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self.indices = convert_to_tensor(indices, _dtypes.int64)
        self.values = convert_to_tensor(values)
        self.dense_shape = convert_to_tensor(dense_shape, _dtypes.int64)
        self.dtype = self.values.dtype
        self._parts = self.indices, self.values, self.dense_shape
        count, rank = map(self.indices.shape.with_rank(2)._dim, (0, 1))
        self._rank = rank.merge_with(self.dense_shape.shape.with_rank(1)._dim(0)).value
        self.values.set_shape([count])
        self.shape = TensorShape(known_sizes(self.dense_shape))
        if self._rank is not None:
            self.shape = self.shape.with_rank(self._rank)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> "SparseTensor":
        value = sparse_tensor_value
        return cls(value.indices, value.values, value.dense_shape)

    def get_shape(self) -> TensorShape:
        return self.shape

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return given_or_default(session).run(self, feed_dict)


def sparse_outputs(dtype: DType, rank: int | None) -> list[tuple[DType, Any]]:
    """The dtypes and shapes of a sparse tensor's three parts."""
    return [(_dtypes.int64, [None, rank]), (dtype, [None]), (_dtypes.int64, [rank])]
