"""The ops of today's training recipes that go beyond cropping, flipping and jitter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from feedline import _native
from feedline._base import arguments
from feedline.ops import _image_arguments as check
from feedline.ops._base import ImageOp, Op
from feedline.ops._image_arguments import Fill, WarpInterpolation
from feedline.ops._timm_policy import MOST_OPS, timm_policy

_MOST_SIGMA = 1000


@dataclass(frozen=True)
class RandomAffine(ImageOp):
    """Rotates, shifts, scales and shears about the centre by random amounts, as torchvision.

    Args:
        degrees: The range of the clockwise angle; a number x is -x to x.
        translate: The largest shifts across and down, as shares of the width and the height.
        scale: The range of the factor.
        shear: The range of the angle along x, as for `degrees`; or four numbers, for x and y.
        interpolation: "nearest", "bilinear" or "bicubic".
        fill: The value of new pixels: a number, or one for each channel.

    Examples:
        >>> ops.RandomAffine(15, translate=(0.1, 0.1))(np.zeros((32, 48, 3), np.uint8)).shape
        (32, 48, 3)
    """

    degrees: float | Sequence[float] = 0
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: float | Sequence[float] | None = None
    interpolation: WarpInterpolation = "bilinear"
    fill: Fill = 0

    def _to_native(self) -> _native.Op:
        shifts = check.numbers(
            "translate", (0, 0) if self.translate is None else self.translate, 0, 1
        )
        if len(shifts) != 2:
            raise ValueError(f"translate must be a pair (across, down), got {self.translate!r}")
        shear = check.as_items(0 if self.shear is None else self.shear)
        shear_x, shear_y = (shear[:2], shear[2:]) if len(shear) == 4 else (shear, [0])
        return _native.random_affine(
            check.angles("degrees", self.degrees),
            shifts[0],
            shifts[1],
            check.positive_interval("scale", (1, 1) if self.scale is None else self.scale),
            check.angles("shear", shear_x),
            check.angles("shear", shear_y),
            check.interpolation(self.interpolation, WarpInterpolation),
            check.numbers("fill", self.fill),
        )


@dataclass(frozen=True)
class GaussianBlur(ImageOp):
    """Blurs with a Gaussian that is cut off at `ceil(3 * sigma)`. The edges are reflected.

    Args:
        sigma: Its range in pixels, or a number for exactly that.

    Examples:
        >>> ops.GaussianBlur(1.0)(np.eye(5, dtype=np.uint8)[..., None] * 255)[2, :, 0]
        array([47, 60, 73, 60, 47], dtype=uint8)
    """

    sigma: float | Sequence[float] = (0.1, 2.0)

    def _to_native(self) -> _native.Op:
        ends = check.as_items(self.sigma)
        return _native.gaussian_blur(
            check.positive_interval("sigma", ends * 2 if len(ends) == 1 else ends, _MOST_SIGMA)
        )


@dataclass(frozen=True)
class Grayscale(ImageOp):
    """Sets each colour channel to the pixel's gray. The number of channels stays.

    Examples:
        >>> ops.Grayscale()(np.array([[[255, 0, 0]]], np.uint8)).tolist()
        [[[76, 76, 76]]]
    """

    def _to_native(self) -> _native.Op:
        return _native.grayscale()


@dataclass(frozen=True)
class Solarize(ImageOp):
    """Inverts the samples at or above `threshold`.

    Args:
        threshold: A level from 0 to 255. For float32 images, one of at most 1 is taken on their own
            scale.

    Examples:
        >>> ops.Solarize()(np.array([[[100, 200, 255]]], np.uint8)).tolist()
        [[[100, 55, 0]]]
    """

    threshold: float = 128

    def _to_native(self) -> _native.Op:
        return _native.solarize(check.number("threshold", self.threshold, 0, 256))


@dataclass(frozen=True)
class RandomErasing(ImageOp):
    """Paints over a random rectangle, as torchvision. Put it after `Normalize`.

    Args:
        probability: From 0 to 1.
        scale: The range of the rectangle's share of the image's area.
        ratio: The range of its height over its width.
        value: A number, one for each channel, or "random" for normal noise in each sample.

    Examples:
        >>> bool(ops.RandomErasing(1)(np.ones((32, 48, 3), np.float32)).all())
        False
    """

    probability: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: Fill | Literal["random"] = 0

    def _to_native(self) -> _native.Op:
        if is_noise := isinstance(self.value, str):
            arguments.choice("value", self.value, ["random"])
        return _native.random_erasing(
            check.number("probability", self.probability, 0, 1),
            check.interval("scale", self.scale, 0, 1),
            check.positive_interval("ratio", self.ratio),
            None if is_noise else check.numbers("value", self.value),
        )


@dataclass(frozen=True)
class RandAugment(ImageOp):
    """Applies `num_ops` of torchvision's 14 operations, at a `magnitude` from 0 to 30.

    Args:
        num_ops: How many are applied to each image.
        magnitude: How strongly.
        interpolation: "nearest", "bilinear" or "bicubic".
        fill: The value of new pixels: a number, or one for each channel.

    Examples:
        >>> ops.RandAugment()(np.zeros((32, 48, 3), np.uint8)).shape
        (32, 48, 3)
    """

    num_ops: int = 2
    magnitude: int = 9
    interpolation: WarpInterpolation = "nearest"
    fill: Fill = 0

    @staticmethod
    def from_timm(
        config: str, interpolation: WarpInterpolation = "bicubic", fill: Fill = 128
    ) -> Op:
        """The RandAugment that timm makes of a string such as "rand-m9-mstd0.5-inc1", for uint8.

        Args:
            config: timm's `auto_augment` string.
            interpolation: "nearest", "bilinear" or "bicubic".
            fill: The value of new pixels: a number, or one for each channel.

        Examples:
            >>> policy = ops.RandAugment.from_timm("rand-m9-mstd0.5-inc1")
            >>> policy(np.zeros((8, 8, 3), np.uint8)).shape
            (8, 8, 3)
        """
        return TimmRandAugment(config, interpolation, fill)

    def _to_native(self) -> _native.Op:
        return _native.rand_augment(
            arguments.integer("num_ops", self.num_ops, most=MOST_OPS),
            arguments.integer("magnitude", self.magnitude, most=30),
            check.interpolation(self.interpolation, WarpInterpolation),
            check.numbers("fill", self.fill),
        )


@dataclass(frozen=True)
class TimmRandAugment(ImageOp):
    """What `RandAugment.from_timm` gives."""

    config: str
    interpolation: WarpInterpolation
    fill: Fill

    def _to_native(self) -> _native.Op:
        return _native.timm_rand_augment(
            timm_policy(self.config),
            check.interpolation(self.interpolation, WarpInterpolation),
            check.numbers("fill", self.fill),
        )


@dataclass(frozen=True)
class TrivialAugmentWide(ImageOp):
    """Applies one of torchvision's 14 operations, at a random magnitude from a wide range.

    Args:
        interpolation: "nearest", "bilinear" or "bicubic".
        fill: The value of new pixels: a number, or one for each channel.

    Examples:
        >>> ops.TrivialAugmentWide()(np.zeros((32, 48, 3), np.uint8)).shape
        (32, 48, 3)
    """

    interpolation: WarpInterpolation = "nearest"
    fill: Fill = 0

    def _to_native(self) -> _native.Op:
        return _native.trivial_augment_wide(
            check.interpolation(self.interpolation, WarpInterpolation),
            check.numbers("fill", self.fill),
        )
