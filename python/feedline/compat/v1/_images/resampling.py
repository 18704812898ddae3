"""TensorFlow 1's resize. Unlike `fl.ops.Resize` it has no antialiasing and aligns top left."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline.compat.v1._dtypes import Array

Taps = tuple[Array, Array]  # source pixels and their weights, both [outputs, taps]


class ResizeMethod:
    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


class Grid(enum.Enum):
    """What the old and the new pixels have in common."""

    TOP_LEFT = enum.auto()  # the centre of the first pixel
    CORNERS = enum.auto()  # the centres of the first and the last
    EDGES = enum.auto()  # the image's outline

    @staticmethod
    def of(align_corners: bool, half_pixel_centers: bool = False) -> "Grid":
        if align_corners and half_pixel_centers:
            raise ValueError("give only one of align_corners and half_pixel_centers")
        return (
            Grid.CORNERS if align_corners else Grid.EDGES if half_pixel_centers else Grid.TOP_LEFT
        )


def resample(images: Array, size: Any, method: int, grid: Grid) -> Array:
    if images.ndim not in (3, 4) or min(size) <= 0:
        raise ValueError(f"cannot resize images of shape {images.shape} to {size}")
    for axis, new in ((-2, int(size[1])), (-3, int(size[0]))):
        old = images.shape[axis]
        is_aligned = grid is Grid.CORNERS and new > 1
        scale = np.float32(old - is_aligned) / np.float32(new - is_aligned)
        half = 0.5 if grid is Grid.EDGES else 0
        places = (np.arange(new, dtype=np.float32) + half) * scale
        if method == ResizeMethod.NEAREST_NEIGHBOR:
            nearest = np.floor(places + 0.5 if grid is Grid.CORNERS else places).astype(int)
            images = images.take(nearest, axis, mode="clip")
        elif method == ResizeMethod.BICUBIC and grid is Grid.EDGES:
            images = _blend(images, axis, *_bicubic_inside(places - half, old))
        else:
            images = _blend(images, axis, *_TAPS[method](places - half, float(scale)))
    return images


def _blend(images: Array, axis: int, pixels: Array, weights: Array) -> Array:
    weights = weights.astype(np.float32).reshape(*weights.shape, *[1] * (-1 - axis))
    blended: Array = (images.take(pixels, axis, mode="clip") * weights).sum(axis, np.float32)
    return blended


def _bilinear(starts: Array, scale: float) -> Taps:
    pixels = np.floor(starts).astype(int)[:, None] + np.arange(2)
    return pixels, 1 - abs(pixels - starts[:, None])


def _bicubic(starts: Array, scale: float, a: float = -0.75) -> Taps:
    offsets = np.arange(-1, 3)
    fractions = np.rint(starts % 1 * 1024) / 1024  # TensorFlow looks its weights up in a table.
    x = abs(offsets - fractions[:, None])
    near, far = ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
    return np.floor(starts).astype(int)[:, None] + offsets, np.where(x <= 1, near, far)


def _bicubic_inside(starts: Array, length: int) -> Taps:
    """Keys' kernel, without the taps that lie outside the image."""
    pixels, weights = _bicubic(starts, 1, a=-0.5)
    weights = weights * ((pixels >= 0) & (pixels < length))
    return pixels, weights / weights.sum(1, keepdims=True)


def _area(starts: Array, scale: float) -> Taps:
    pixels = starts.astype(int)[:, None] + np.arange(int(scale) + 2)
    overlap = np.minimum(pixels + 1, starts[:, None] + scale) - np.maximum(pixels, starts[:, None])
    return pixels, overlap.clip(0) / scale


_TAPS: dict[int, Callable[[Array, float], Taps]] = {
    ResizeMethod.BILINEAR: _bilinear,
    ResizeMethod.BICUBIC: _bicubic,
    ResizeMethod.AREA: _area,
}
