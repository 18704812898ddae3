"""Hue, saturation and gray."""

from collections.abc import Callable
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._arithmetic import (
    FLOATS,
    require_kind,
)
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._images.intensity import adjust, convert_image_dtype, random_factor
from feedline.compat.v1._ops.random import random_uniform
from feedline.compat.v1._shapes import (
    TensorShape,
    replace_axis,
)
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    convert_to_tensor,
)

_GRAY_WEIGHTS = np.array([0.2989, 0.5870, 0.1140], np.float32)
_SECTOR_OFFSETS = np.array([5, 3, 1], np.float32)  # of red, green and blue on the six-part circle


def _ratio(top: Array, bottom: Array) -> Any:
    """0 where `bottom` is not positive."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def _take_apart(rgb: Array) -> tuple[Array, Array, Array]:
    """The hue from 0 to 1, the largest channel, and its distance from the smallest."""
    _require_three_channels(TensorShape(rgb.shape))
    red, green, blue = np.moveaxis(rgb, -1, 0)[..., None]
    top = np.maximum(np.maximum(red, green), blue)
    chroma = top - np.minimum(np.minimum(red, green), blue)
    from_blue = np.where(green == top, blue - red + 2 * chroma, red - green + 4 * chroma)
    return _ratio(np.where(red == top, green - blue, from_blue), 6 * chroma) % 1, top, chroma


def _put_together(hue: Array, top: Array, chroma: Array) -> Any:
    sector = hue % 1 * 6 + _SECTOR_OFFSETS
    sector -= 6 * (sector >= 6).astype(sector.dtype)
    return top - chroma * np.minimum(sector, 4 - sector).clip(0, 1)


def _require_three_channels(shape: TensorShape) -> None:
    if not shape.with_rank_at_least(1)._dim(-1).is_compatible_with(3):
        raise ValueError(f"expected 3 channels, but the shape is {shape}")


def _of_colors(name: str, fn: Callable[[Array], Any], images: Any) -> Tensor:
    tensor = convert_to_tensor(images)
    require_kind(name, tensor.dtype, FLOATS)
    _require_three_channels(tensor.shape)
    return apply(name, fn, [tensor], tensor.dtype, replace_axis(tensor.shape, -1, [3]))


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    def run(rgb: Array) -> Array:
        hue, top, chroma = _take_apart(rgb)
        return np.concatenate([hue, _ratio(chroma, top), top], -1)

    return _of_colors("rgb_to_hsv", run, images)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    def run(hsv: Array) -> Any:
        hue, saturation, top = np.moveaxis(hsv, -1, 0)[..., None]
        return _put_together(hue, top, top * saturation)

    return _of_colors("hsv_to_rgb", run, images)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    def run(rgb: Array, delta: Array) -> Any:
        hue, top, chroma = _take_apart(rgb)
        return _put_together(hue + delta, top, chroma)

    return adjust("adjust_hue", run, image, delta)


def random_hue(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    if not 0 <= max_delta <= 0.5:
        raise ValueError(f"max_delta must be from 0 to 0.5, but is {max_delta}")
    return adjust_hue(image, random_uniform([], -max_delta, max_delta, seed=seed))


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    def run(rgb: Array, factor: Array) -> Any:
        hue, top, chroma = _take_apart(rgb)
        return _put_together(hue, top, top * (_ratio(chroma, top) * factor).clip(0, 1))

    return adjust("adjust_saturation", run, image, saturation_factor)


def random_saturation(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    return adjust_saturation(image, random_factor(lower, upper, seed))


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    tensor = convert_to_tensor(images)
    _require_three_channels(tensor.shape)
    pixels, shape = (
        convert_image_dtype(tensor, _dtypes.float32),
        replace_axis(tensor.shape, -1, [1]),
    )
    gray = apply("gray", lambda rgb: rgb @ _GRAY_WEIGHTS[:, None], [pixels], pixels.dtype, shape)
    return convert_image_dtype(gray, tensor.dtype)


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    def check(shape: TensorShape) -> None:
        if not shape.with_rank_at_least(2)._dim(-1).is_compatible_with(1):
            raise ValueError(f"expected 1 channel, but the shape is {shape}")

    def run(gray: Array) -> Array:
        check(TensorShape(gray.shape))
        return gray.repeat(3, -1)

    tensor = convert_to_tensor(images)
    check(tensor.shape)
    return apply("gray_to_rgb", run, [tensor], tensor.dtype, replace_axis(tensor.shape, -1, [3]))
