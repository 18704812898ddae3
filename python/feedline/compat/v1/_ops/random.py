"""Random values, with TensorFlow's distributions and NumPy's draws."""

import operator
from typing import Any

import numpy as np
from numpy.random import Generator

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._ops.selecting import window
from feedline.compat.v1._tensor import (
    Tensor,
    apply_random,
    as_indices,
    convert_to_tensor,
    known_size,
    known_sizes,
    of_one_dtype,
)
from feedline.errors import InvalidArgumentError


def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    def draw(rng: Generator, sizes: Array, mean: Array, stddev: Array) -> Any:
        return rng.standard_normal(sizes.tolist()) * stddev + mean

    inputs = [as_indices(shape), *of_one_dtype([mean, stddev], dtype)]
    return apply_random("normal", draw, inputs, as_dtype(dtype), known_sizes(inputs[0]), seed)


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    kind = as_dtype(dtype)
    if maxval is None and kind.is_integer:
        raise ValueError("maxval must be given for an integer dtype")

    def draw(rng: Generator, sizes: Array, low: Array, high: Array) -> Any:
        if kind.is_integer:
            return rng.integers(low, high, sizes.tolist())
        steps = 2 ** np.finfo(kind.name).nmant  # few enough that none rounds up to 1
        return rng.integers(steps, size=sizes.tolist()) / steps * (high - low) + low

    inputs = [as_indices(shape), *of_one_dtype([minval, 1 if maxval is None else maxval], kind)]
    return apply_random("uniform", draw, inputs, kind, known_sizes(inputs[0]), seed)


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    def crop(rng: Generator, array: Array, size: Array) -> Array:
        counts = size.ravel().tolist()
        if len(counts) != array.ndim or min(map(operator.sub, array.shape, counts), default=0) < 0:
            raise InvalidArgumentError(f"cannot crop {size} from the shape {array.shape}")
        axes = zip(array.shape, counts, strict=True)
        starts = [int(rng.random() * (length - count + 1)) for length, count in axes]
        return window(array, starts, counts)

    inputs = tensor, sizes = convert_to_tensor(value), as_indices(size)
    return apply_random("random_crop", crop, inputs, tensor.dtype, known_sizes(sizes), seed)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = _dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Values beyond two standard deviations are drawn again."""

    def draw(rng: Generator, sizes: Array) -> Array:
        values = np.full(sizes, np.inf)
        while (outside := abs(values) >= 2).any():
            values[outside] = rng.standard_normal(np.count_nonzero(outside))
        return values

    sizes = as_indices(shape)
    unit = apply_random(
        "truncated_normal", draw, [sizes], as_dtype(dtype), known_sizes(sizes), seed
    )
    return convert_to_tensor(unit * stddev + mean)


def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    def draw(rng: Generator, array: Array) -> Array:
        return rng.permutation(array) if array.ndim else array

    tensor = convert_to_tensor(value)
    return apply_random("random_shuffle", draw, [tensor], tensor.dtype, tensor.shape, seed)


def categorical(
    logits: Any,
    num_samples: Any,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    def draw(rng: Generator, logits: Array, count: Array) -> Any:
        weights = np.exp(logits.astype(np.float64) - logits.max(1, keepdims=True))
        rows = [rng.choice(len(row), int(count), p=row / row.sum()) for row in weights]
        return np.reshape(rows, (len(logits), int(count)))

    inputs = tensor, count = convert_to_tensor(logits), as_indices(num_samples)
    shape = [tensor.shape.with_rank(2)[0], known_size(count)]
    return apply_random("categorical", draw, inputs, as_dtype(dtype or _dtypes.int64), shape, seed)


def multinomial(
    logits: Any,
    num_samples: Any,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    return categorical(logits, num_samples, output_dtype, seed)
