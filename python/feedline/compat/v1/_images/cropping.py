"""Cropping and padding images."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._images.layout import as_images, require_images, resized_shape
from feedline.compat.v1._shapes import (
    Sizes,
)
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    as_indices,
    constant,
    known_sizes,
)
from feedline.errors import InvalidArgumentError


def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Crops, or pads with zeros, around the centre. An odd pixel goes at the right or bottom."""
    tensor, size = as_images(image), as_indices([target_height, target_width])

    def run(array: Array, size: Array) -> Array:
        require_images(array)
        result = np.zeros((*array.shape[:-3], *size, array.shape[-1]), array.dtype)
        shared = np.minimum(size, array.shape[-3:-1])
        _centre(result, shared)[...] = _centre(array, shared)
        return result

    shape = resized_shape(tensor, known_sizes(size) or [None, None])
    return apply("crop_or_pad", run, [tensor, size], tensor.dtype, shape)


def _centre(images: Array, size: Array) -> Array:
    top, left = (images.shape[-3:-1] - size) // 2
    return images[..., top : top + size[0], left : left + size[1], :]


def central_crop(image: Any, central_fraction: Any) -> Tensor:
    """Keeps that fraction of each side."""
    tensor = as_images(image)
    fraction = (
        central_fraction
        if isinstance(central_fraction, Tensor)
        else constant(central_fraction, _dtypes.float64)
    )

    def run(array: Array, fraction: Array) -> Array:
        require_images(array)
        return _centre(array, np.array([_central_side(n, fraction) for n in array.shape[-3:-1]]))

    sides: Sizes = [None, None]
    if fraction._constant is not None:
        sides = [
            _central_side(tensor.shape._dim(axis).value, fraction._constant) for axis in (-3, -2)
        ]
    return apply(
        "central_crop", run, [tensor, fraction], tensor.dtype, resized_shape(tensor, sides)
    )


def _central_side(side: int | None, fraction: Array) -> int | None:
    if not 0 < fraction <= 1:
        raise ValueError(f"central_fraction must be above 0 and at most 1, but is {fraction}")
    return None if side is None else side - 2 * int((side - side * float(fraction)) / 2)


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    def crop(array: Array, corner: Array, size: Array) -> Any:
        return array[_box(corner, size, array.shape[-3:-1])]

    return _with_box(
        "crop_to_bounding_box",
        crop,
        image,
        [offset_height, offset_width],
        [target_height, target_width],
        crops=True,
    )


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    def pad(array: Array, corner: Array, size: Array) -> Array:
        box = _box(corner, array.shape[-3:-1], size)
        result = np.zeros((*array.shape[:-3], *size, array.shape[-1]), array.dtype)
        result[box] = array
        return result

    return _with_box(
        "pad_to_bounding_box",
        pad,
        image,
        [offset_height, offset_width],
        [target_height, target_width],
        crops=False,
    )


def _with_box(
    name: str, fn: Callable[..., Array], image: Any, corner: Any, size: Any, crops: bool
) -> Tensor:
    """Checks now what is known of the box, which lies inside the image if it `crops`."""
    inputs = tensor, corner, size = as_images(image), as_indices(corner), as_indices(size)
    old, new = (
        [tensor.shape._dim(axis).value for axis in (-3, -2)],
        known_sizes(size) or [None, None],
    )
    _check_box(known_sizes(corner) or [None, None], *((new, old) if crops else (old, new)))

    def run(array: Array, corner: Array, size: Array) -> Array:
        require_images(array)
        return fn(array, corner, size)

    return apply(name, run, inputs, tensor.dtype, resized_shape(tensor, new))


def _box(corner: Any, inner: Any, outer: Any) -> tuple[Any, ...]:
    """The index of the `inner` rectangle in images of the `outer` size."""
    _check_box(*(list(map(int, pair)) for pair in (corner, inner, outer)))
    return ..., *(slice(at, at + side) for at, side in zip(corner, inner, strict=True)), slice(None)


def _check_box(corner: Sequence[Any], inner: Sequence[Any], outer: Sequence[Any]) -> None:
    for at, side, room in zip(corner, inner, outer, strict=True):
        at, side = at or 0, 1 if side is None else side
        if at < 0 or side <= 0 or (room is not None and at + side > room):
            raise InvalidArgumentError(
                f"a box of {inner} pixels at {corner} does not fit into {outer}"
            )
