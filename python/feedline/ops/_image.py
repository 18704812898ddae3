"""Ops on images of shape [..., height, width, channels]."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from feedline import _native
from feedline._base import arguments
from feedline.ops import _image_arguments as check
from feedline.ops._base import Op

Interpolation = Literal["bilinear", "bicubic", "nearest"]


def _interpolation(name: Interpolation) -> str:
    return arguments.choice("interpolation", name, get_args(Interpolation))


def _dtype(dtype: Any, *allowed: str) -> str:
    return arguments.choice("dtype", arguments.dtype_name(dtype), allowed)


@dataclass(frozen=True)
class DecodeImage(Op):
    """Decodes an image file's bytes to [height, width, channels], with Pillow's pixels.

    The format is told by content. JPEG and PNG are decoded natively, and others through Pillow.
    An array of files keeps its axes. EXIF orientation is not applied.

    Args:
        channels: 1 for gray, 2 for gray and alpha, 3 for RGB, 4 for RGBA; or 0 for as stored,
            palette indices included.
        dtype: "uint8" keeps the high byte of 16-bit samples, and "uint16" keeps them whole.
        draft: Lets the decoder shrink a JPEG when a resize follows. That is much faster for large
            photographs, and changes the pixels slightly.
        empty: The (height, width) of the zeros that `b""` decodes to; by default it is an error.
    """

    channels: int = 3
    _: KW_ONLY
    dtype: Any = "uint8"
    draft: bool = False
    empty: Sequence[int] | None = None

    def _to_native(self) -> _native.Op:
        return _native.decode_image(
            arguments.integer("channels", self.channels, most=4),
            _dtype(self.dtype, "uint8", "uint16"),
            bool(self.draft),
            None if self.empty is None else check.sides("empty", self.empty),
        )


@dataclass(frozen=True)
class Resize(Op):
    """Resizes with antialiasing as Pillow does, each channel on its own.

    `size` is (height, width), or an int for the shorter side, keeping the aspect ratio. "nearest"
    takes any dtype; the other interpolations take uint8, uint16 and float32.
    """

    size: int | Sequence[int]
    interpolation: Interpolation = "bilinear"

    def _to_native(self) -> _native.Op:
        sides = check.sides("size", self.size)
        if len(check.as_items(self.size)) == 1:
            return _native.resize_shorter_side(sides[0], _interpolation(self.interpolation))
        return _native.resize(sides, _interpolation(self.interpolation))


@dataclass(frozen=True)
class CenterCrop(Op):
    """Crops the middle to (height, width), or to a square. A smaller image is padded with zeros."""

    size: int | Sequence[int]

    def _to_native(self) -> _native.Op:
        return _native.center_crop(check.sides("size", self.size))


@dataclass(frozen=True)
class RandomCrop(Op):
    """Crops to (height, width), or to a square, at a random place.

    `padding` zeros are first added on each side. As in torchvision, a pair is (left and right, top
    and bottom). An image that is still too small is an error.
    """

    size: int | Sequence[int]
    padding: int | Sequence[int] = 0
    _is_random = True

    def _to_native(self) -> _native.Op:
        columns, rows = check.sides("padding", self.padding, least=0)
        return _native.random_crop(check.sides("size", self.size), (rows, columns))


@dataclass(frozen=True)
class RandomResizedCrop(Op):
    """Crops a random region and resizes it to (height, width), or to a square, as torchvision.

    Args:
        scale: The range of the region's share of the image's area.
        ratio: The range of the region's width over its height.
    """

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation = "bilinear"
    _is_random = True

    def _to_native(self) -> _native.Op:
        ratio = check.interval("ratio", self.ratio, 0)
        if ratio[0] == 0:
            raise ValueError(f"ratio must be above 0, got {self.ratio!r}")
        return _native.random_resized_crop(
            check.sides("size", self.size),
            check.interval("scale", self.scale, 0),
            ratio,
            _interpolation(self.interpolation),
        )


@dataclass(frozen=True)
class RandomFlip(Op):
    """Mirrors left to right, with the given probability."""

    probability: float = 0.5
    _is_random = True

    def _to_native(self) -> _native.Op:
        return _native.random_flip(check.number("probability", self.probability, 0, 1))


@dataclass(frozen=True)
class ColorJitter(Op):
    """Changes colours by random amounts, in a random order, as torchvision does for tensors.

    A number x means a factor from max(0, 1 - x) to 1 + x; for `hue`, a shift from -x to x turns,
    with x at most 0.5. A pair is the range itself. Images are uint8, or float32 from 0 to 1.
    """

    brightness: float | Sequence[float] = 0
    contrast: float | Sequence[float] = 0
    saturation: float | Sequence[float] = 0
    hue: float | Sequence[float] = 0
    _is_random = True

    def _to_native(self) -> _native.Op:
        return _native.color_jitter(
            [
                check.jitter("brightness", self.brightness, 1, 0, math.inf),
                check.jitter("contrast", self.contrast, 1, 0, math.inf),
                check.jitter("saturation", self.saturation, 1, 0, math.inf),
                check.jitter("hue", self.hue, 0, -0.5, 0.5),
            ]
        )


@dataclass(frozen=True)
class Normalize(Op):
    """Computes `(x - mean) / std`, given one number or one for each channel.

    Integer pixels, of 8 or 16 bits, are first scaled to 0..1, so torchvision's constants apply.
    """

    mean: float | Sequence[float]
    std: float | Sequence[float]
    dtype: Any = "float32"

    def _to_native(self) -> _native.Op:
        means = [check.number("mean", item) for item in check.as_items(self.mean)]
        stds = [check.number("std", item) for item in check.as_items(self.std)]
        channels = max(len(means), len(stds), 1)
        if not {len(means), len(stds)} <= {1, channels}:
            raise ValueError(f"mean has {len(means)} channels, and std has {len(stds)}")
        if 0 in stds:
            raise ValueError(f"std must not be 0, got {self.std!r}")
        statistics = [(means[c % len(means)], stds[c % len(stds)]) for c in range(channels)]
        return _native.normalize(statistics, _dtype(self.dtype, "float16", "float32", "float64"))
