"""Mirroring and turning images."""

from typing import Any

import numpy as np
from numpy.random import Generator

from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._images.layout import as_images, resized_shape
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    apply_random,
    as_indices,
    known_size,
)

_ROWS, _COLUMNS = -3, -2


def flip_left_right(image: Any) -> Tensor:
    return _flip(image, _COLUMNS)


def flip_up_down(image: Any) -> Tensor:
    return _flip(image, _ROWS)


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    return _random_flip(image, _COLUMNS, seed)


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    return _random_flip(image, _ROWS, seed)


def _flip(image: Any, axis: int) -> Tensor:
    tensor = as_images(image)
    return apply("flip", lambda array: np.flip(array, axis), [tensor], tensor.dtype, tensor.shape)


def _random_flip(image: Any, axis: int, seed: int | None) -> Tensor:
    """Each image of a batch has its own draw."""

    def run(rng: Generator, array: Array) -> Array:
        flips = rng.random((*array.shape[:-3], 1, 1, 1)) < 0.5
        return np.where(flips, np.flip(array, axis), array)

    tensor = as_images(image)
    return apply_random("random_flip", run, [tensor], tensor.dtype, tensor.shape, seed)


def transpose(image: Any, name: str | None = None) -> Tensor:
    tensor = as_images(image)
    shape = tensor.shape and resized_shape(tensor, [tensor.shape[_COLUMNS], tensor.shape[_ROWS]])
    return apply("transpose", lambda a: a.swapaxes(_ROWS, _COLUMNS), [tensor], tensor.dtype, shape)


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Turns anticlockwise, `k` times."""

    def run(array: Array, turns: Array) -> Array:
        return np.rot90(array, int(turns), (_ROWS, _COLUMNS))

    inputs = tensor, turns = as_images(image), as_indices(k)
    turns.shape.assert_has_rank(0)
    known, sides = known_size(turns), [tensor.shape[_ROWS], tensor.shape[_COLUMNS]]
    sides = [None, None] if known is None else sides[::-1] if known % 2 else sides
    return apply("rot90", run, inputs, tensor.dtype, tensor.shape and resized_shape(tensor, sides))
