"""Decoding, resizing, cropping and normalising images of shape [..., height, width, channels]."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from feedline import _native
from feedline._base import arguments
from feedline.ops import _image_arguments as check
from feedline.ops._base import ImageOp, Op, Scope
from feedline.ops._image_arguments import Fill, Interpolation


def _max_size(value: int | None) -> int | None:
    return arguments.optional_integer("max_size", value, 1, _native.MAX_PIXELS)


def _dtype(dtype: Any, *allowed: str) -> str:
    return arguments.choice("dtype", arguments.dtype_name(dtype), allowed)


@dataclass(frozen=True)
class DecodeImage(ImageOp):
    """Decodes an image file's bytes to [height, width, channels], with Pillow's pixels.

    The format is told by content. JPEG and PNG are decoded natively, and others through Pillow.
    An array of files keeps its axes.

    Args:
        channels: 1 for gray, 2 for gray and alpha, 3 for RGB, 4 for RGBA; or 0 for as stored,
            palette indices included.
        dtype: "uint8" keeps the high byte of 16-bit samples, and "uint16" keeps them whole.
            "float32" is for files of floats or signed integers, such as depth maps, and keeps
            their values.
        draft: Lets the decoder shrink a JPEG when a resize follows. That is much faster for large
            photographs, and changes the pixels slightly.
        empty: The (height, width) of the zeros that `b""` decodes to; by default it is an error.
        orient: Turns the image upright by the orientation in its EXIF or XMP data. Without it no
            format is turned.
        truncated: Gives what there is of a JPEG that is cut short, and gray for the rest.

    Examples:
        >>> Image.new("L", (6, 4)).save("gray.png")
        >>> ops.DecodeImage()(Path("gray.png").read_bytes()).shape
        (4, 6, 3)
    """

    channels: int = 3
    _: KW_ONLY
    dtype: Any = "uint8"
    draft: bool = False
    empty: Sequence[int] | None = None
    orient: bool = False
    truncated: bool = False
    _as_tensorflow: ClassVar[bool] = False

    def _to_native(self) -> _native.Op:
        return _native.decode_image(
            arguments.integer("channels", self.channels, most=4),
            _dtype(self.dtype, "uint8", "uint16", "float32"),
            bool(self.draft),
            bool(self.orient),
            bool(self.truncated),
            None if self.empty is None else check.sides("empty", self.empty),
            self._as_tensorflow,
        )


class DecodeAsTensorFlow(DecodeImage):
    """For `read_tfds` and `compat.v1`: 0 channels give colours, and gray is TensorFlow's."""

    _as_tensorflow = True


@dataclass(frozen=True)
class Resize(ImageOp):
    """Resizes with antialiasing as Pillow does, each channel on its own.

    Args:
        size: (height, width), or an int for the shorter side, keeping the aspect ratio.
        interpolation: "nearest", which takes any dtype; or "bilinear", "bicubic" or "lanczos",
            which take uint8, uint16 and float32.
        max_size: With an int for `size`, the most for the longer side.

    Examples:
        >>> ops.Resize(16)(np.zeros((32, 48, 3), np.uint8)).shape
        (16, 24, 3)
    """

    size: int | Sequence[int]
    interpolation: Interpolation = "bilinear"
    max_size: int | None = None

    def _to_native(self) -> _native.Op:
        sides, max_size = check.sides("size", self.size), _max_size(self.max_size)
        interpolation = check.interpolation(self.interpolation)
        if len(check.as_items(self.size)) == 1:
            return _native.resize_shorter_side(sides[0], interpolation, max_size)
        if max_size is not None:
            raise ValueError(f"max_size needs a size that is the shorter side, got {self.size!r}")
        return _native.resize(sides, interpolation)


@dataclass(frozen=True)
class RandomShortestSize(ImageOp):
    """Resizes the shorter side to one of `sizes`, or less if the longer would pass `max_size`.

    Args:
        sizes: The lengths to choose from.
        max_size: The most for the longer side.
        interpolation: As for `Resize`.

    Examples:
        >>> ops.RandomShortestSize([64, 96], max_size=72)(np.zeros((32, 48, 3), np.uint8)).shape
        (48, 72, 3)
    """

    _scope = Scope.ROWS_ALIKE

    sizes: int | Sequence[int]
    max_size: int | None = None
    interpolation: Interpolation = "bilinear"

    def _to_native(self) -> _native.Op:
        sizes = self.sizes if isinstance(self.sizes, range) else check.as_items(self.sizes)
        if not sizes:
            raise ValueError("sizes must hold at least one length")
        return _native.random_shortest_size(
            [check.sides("sizes", arguments.integer("sizes", size, 1))[0] for size in sizes],
            check.interpolation(self.interpolation),
            _max_size(self.max_size),
        )


@dataclass(frozen=True)
class Letterbox(ImageOp):
    """Resizes to fit, keeping the aspect ratio, and pads the rest.

    Args:
        size: (height, width), or the side of a square.
        fill: The value of new pixels: a number, or one for each channel.
        centered: Puts the image in the middle, and not in the top left corner.

    Examples:
        >>> ops.Letterbox(3)(np.ones((2, 6, 1), np.uint8))[..., 0].tolist()
        [[0, 0, 0], [1, 1, 1], [0, 0, 0]]
    """

    size: int | Sequence[int]
    fill: Fill = 0
    centered: bool = True

    def _to_native(self) -> _native.Op:
        return _native.letterbox(
            check.sides("size", self.size), check.numbers("fill", self.fill), bool(self.centered)
        )


@dataclass(frozen=True)
class CenterCrop(ImageOp):
    """Crops the middle to (height, width), or to a square. What is missing is `fill`.

    Args:
        size: (height, width), or the side of a square.
        fill: The value of new pixels: a number, or one for each channel.

    Examples:
        >>> ops.CenterCrop(8)(np.zeros((32, 48, 3), np.uint8)).shape
        (8, 8, 3)
    """

    size: int | Sequence[int]
    fill: Fill = 0

    def _to_native(self) -> _native.Op:
        return _native.center_crop(check.sides("size", self.size), check.numbers("fill", self.fill))


@dataclass(frozen=True)
class RandomCrop(ImageOp):
    """Crops at a random place.

    Args:
        size: (height, width), or the side of a square.
        padding: Pixels that are first added on each side. As in torchvision, a pair is (left and
            right, top and bottom).
        pad_if_needed: Pads an image that is still too small. Otherwise that is an error.
        fill: The value of new pixels: a number, or one for each channel.

    Examples:
        >>> ops.RandomCrop(32, padding=4)(np.zeros((32, 32, 3), np.uint8)).shape
        (32, 32, 3)
    """

    size: int | Sequence[int]
    padding: int | Sequence[int] = 0
    pad_if_needed: bool = False
    fill: Fill = 0

    def _to_native(self) -> _native.Op:
        columns, rows = check.sides("padding", self.padding, least=0)
        return _native.random_crop(
            check.sides("size", self.size),
            (rows, columns),
            bool(self.pad_if_needed),
            check.numbers("fill", self.fill),
        )


@dataclass(frozen=True)
class RandomResizedCrop(ImageOp):
    """Crops a random region and resizes it to (height, width), or to a square, as torchvision.

    Args:
        size: (height, width), or the side of a square.
        scale: The range of the region's share of the image's area.
        ratio: The range of the region's width over its height.
        interpolation: As for `Resize`.

    Examples:
        >>> ops.RandomResizedCrop(16)(np.zeros((32, 48, 3), np.uint8)).shape
        (16, 16, 3)
    """

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation = "bilinear"

    def _to_native(self) -> _native.Op:
        return _native.random_resized_crop(
            check.sides("size", self.size),
            check.interval("scale", self.scale, 0),
            check.positive_interval("ratio", self.ratio),
            check.interpolation(self.interpolation),
        )


@dataclass(frozen=True)
class RandomFlip(ImageOp):
    """Mirrors left to right, or top to bottom if `vertical`, with the given probability.

    Args:
        probability: From 0 to 1.
        vertical: Mirrors top to bottom.

    Examples:
        >>> ops.RandomFlip(1)(np.array([[[1], [2]]], np.uint8)).tolist()
        [[[2], [1]]]
    """

    probability: float = 0.5
    vertical: bool = False

    def _to_native(self) -> _native.Op:
        return _native.random_flip(
            check.number("probability", self.probability, 0, 1), bool(self.vertical)
        )


@dataclass(frozen=True)
class ColorJitter(ImageOp):
    """Changes colours by random amounts, in a random order, as torchvision does for tensors.

    A number x means a factor from max(0, 1 - x) to 1 + x; for `hue`, a shift from -x to x turns,
    with x at most 0.5. A pair is the range itself. Images are uint8, or float32 from 0 to 1.

    Args:
        brightness: The range of its factor.
        contrast: The same.
        saturation: The same.
        hue: The range of its shift.

    Examples:
        >>> ops.ColorJitter(brightness=(2, 2))(np.full((1, 1, 3), 50, np.uint8)).tolist()
        [[[100, 100, 100]]]
    """

    brightness: float | Sequence[float] = 0
    contrast: float | Sequence[float] = 0
    saturation: float | Sequence[float] = 0
    hue: float | Sequence[float] = 0

    def _to_native(self) -> _native.Op:
        ranges = {
            _native.ColorChange[name]: check.jitter(name, getattr(self, name), 1, 0, math.inf)
            for name in ("brightness", "contrast", "saturation")
        }
        ranges[_native.ColorChange.hue] = check.jitter("hue", self.hue, 0, -0.5, 0.5)
        return _native.color_jitter([(kind, ends) for kind, ends in ranges.items() if ends])


@dataclass(frozen=True)
class Normalize(Op):
    """Computes `(x - mean) / std`, given one number or one for each channel.

    Integer pixels, of 8 or 16 bits, are first scaled to 0..1, so torchvision's constants apply.
    Constants for unscaled pixels, such as a mean of 127.5, are then refused.

    Args:
        mean: What is subtracted.
        std: What the rest is divided by.
        dtype: That of the result: "float32", "float64", "float16" or "bfloat16".

    Examples:
        >>> ops.Normalize(0.5, 0.5)(np.array([[[0, 255, 0]]], np.uint8)).tolist()
        [[[-1.0, 1.0, -1.0]]]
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
        return _native.normalize(
            statistics, _dtype(self.dtype, "float16", "bfloat16", "float32", "float64")
        )
