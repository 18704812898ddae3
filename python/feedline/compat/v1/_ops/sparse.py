"""From sparse tensors to dense ones."""

from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._ops.casts import cast
from feedline.compat.v1._ops.joining import concat
from feedline.compat.v1._ops.making import zero_of
from feedline.compat.v1._ops.selecting import require_inside
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._tensor import (
    Operation,
    Tensor,
    apply,
    as_indices,
    convert_to_tensor,
    known_sizes,
)


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """Indices with fewer than two axes are those of a vector. One value serves all indices."""
    sizes, values = as_indices(output_shape), convert_to_tensor(sparse_values)

    def scatter(indices: Array, shape: Array, values: Array, default: Array) -> Array:
        places = indices if indices.ndim == 2 else indices.reshape(-1, 1)
        if places.shape[1:] != shape.shape or values.shape not in ((), places.shape[:1]):
            raise ValueError(
                f"indices of shape {indices.shape} and values of shape {values.shape} "
                f"do not describe a tensor of shape {shape.tolist()}"
            )
        require_inside(places, shape)
        dense = np.full(shape, default)
        if validate_indices and dense.size:
            _require_rising(places, shape)
        dense[tuple(places.T)] = values
        return dense

    inputs = [
        as_indices(sparse_indices),
        sizes,
        values,
        convert_to_tensor(default_value, values.dtype),
    ]
    return apply("sparse_to_dense", scatter, inputs, values.dtype, known_sizes(sizes))


def _require_rising(places: Array, shape: Array) -> None:
    wrong = np.flatnonzero(np.diff(np.ravel_multi_index(tuple(places.T), tuple(shape))) <= 0)
    if wrong.size:
        raise ValueError(
            f"the index {places[wrong[0] + 1].tolist()} is repeated or out of order; "
            "use tf.sparse_reorder, or validate_indices=False"
        )


def sparse_tensor_to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    sparse = as_sparse(sp_input)
    default = zero_of(sparse.dtype) if default_value is None else default_value
    dense = sparse_to_dense(
        sparse.indices, sparse.dense_shape, sparse.values, default, validate_indices
    )
    dense.set_shape(sparse.shape)
    return dense


def sparse_to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    """The last axis becomes `vocab_size` bools, which are true at the values that it held."""
    sparse = as_sparse(sp_input)
    places = concat([sparse.indices[:, :-1], cast(sparse.values, _dtypes.int64)[:, None]], 1)
    sizes = concat([sparse.dense_shape[:-1], [cast(vocab_size, _dtypes.int64)]], 0)
    return sparse_to_dense(places, sizes, True, False, validate_indices=False)


def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    def run(indices: Array, values: Array) -> tuple[Array, Array]:
        order = np.lexsort(indices.T[::-1])
        return indices[order], values[order]

    sparse = as_sparse(sp_input)
    parts = sparse.indices, sparse.values
    indices, values = Operation(
        "sparse_reorder", run, parts, [(t.dtype, t.shape) for t in parts]
    ).outputs
    return SparseTensor(indices, values, sparse.dense_shape)


def as_sparse(value: Any) -> SparseTensor:
    if not hasattr(value, "dense_shape"):
        raise TypeError(f"expected a SparseTensor, not {type(value).__name__}")
    return SparseTensor.from_value(value)
