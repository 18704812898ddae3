"""Bounding boxes, which are [top, left, bottom, right] from 0 to 1."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._arithmetic import (
    FLOATS,
    require_kind,
)
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    convert_to_tensor,
    of_one_dtype,
    random_operation,
)
from feedline.errors import InvalidArgumentError

# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, in halves.
_COLOR_DIGITS = "2202 0022 2002 0202 1012 1102 1002 0012 0222 2022"
_COLORS = np.array([list(map(int, color)) for color in _COLOR_DIGITS.split()], np.float32) / 2


class _SampledBox(NamedTuple):
    begin: Tensor
    size: Tensor
    bboxes: Tensor


class _CropRules(NamedTuple):
    aspect_ratios: Sequence[float]  # the least and the most of width over height
    areas: Sequence[float]  # the least and the most, as fractions of the image
    attempts: int

    def draw(self, rng: Generator, sides: Array, objects: Array, coverage: float) -> Array:
        """A crop that holds `coverage` of one of `objects`, or else the image; in pixels."""
        object_areas = (objects[:, 2:] - objects[:, :2]).prod(1)
        for _ in range(self.attempts):
            if (size := self._draw_size(rng, *sides.tolist())) is None:
                continue
            # As in TensorFlow, the last place on each axis is never drawn.
            corner = rng.integers(np.maximum(sides - size, 1))
            shared = np.minimum(corner + size, objects[:, 2:]) - np.maximum(corner, objects[:, :2])
            if ((shared.clip(0).prod(1) >= coverage * object_areas) & (object_areas > 0)).any():
                return np.concatenate([corner, corner + size])
        return np.array([0, 0, *sides])

    def _draw_size(self, rng: Generator, rows: int, columns: int) -> tuple[int, int] | None:
        """The height is uniform among those that suit the ratio, so the area is not."""
        ratio = rng.uniform(min(self.aspect_ratios), max(self.aspect_ratios))
        least, most = (fraction * rows * columns for fraction in self.areas)
        tallest = min(round(math.sqrt(most / ratio)), int((columns + 0.5) / ratio), rows)
        shortest = min(round(math.sqrt(least / ratio)), tallest)
        drawn = int(rng.integers(shortest, tallest, endpoint=True))
        for height in drawn, drawn + 1, drawn - 1:  # Rounding may have put the area out of range.
            width = round(height * ratio)
            if least <= height * width <= most:
                return (height, width) if 0 < height <= rows and width <= columns else None
        return None


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> _SampledBox:
    """A random crop: its `begin` and `size` for `tf.slice`, and the same as a bounding box."""
    rules = _CropRules(
        aspect_ratio_range or (0.75, 1.33),
        area_range or (0.05, 1),
        100 if max_attempts is None else max_attempts,
    )
    if len(rules.aspect_ratios) != 2 or min(rules.aspect_ratios) <= 0:
        raise ValueError(f"aspect_ratio_range must be two positive numbers: {aspect_ratio_range}")
    if len(rules.areas) != 2 or not 0 < min(rules.areas) <= max(rules.areas) <= 1:
        raise ValueError(f"area_range must be two numbers above 0 and at most 1: {area_range}")
    if rules.attempts <= 0:
        raise ValueError(f"max_attempts must be positive, but is {max_attempts}")

    def draw(rng: Generator, shape: Array, boxes: Array, coverage: Array) -> list[Any]:
        if shape.shape != (3,) or boxes.ndim != 3 or boxes.shape[2] != 4:
            raise InvalidArgumentError(
                f"image_size must be 3 numbers and bounding_boxes [batch, n, 4], "
                f"but they are {shape} and of the shape {boxes.shape}"
            )
        if not ((boxes >= 0) & (boxes <= 1)).all():
            raise InvalidArgumentError(f"bounding_boxes must lie from 0 to 1: {boxes.tolist()}")
        if not boxes.size and not use_image_if_no_bounding_boxes:
            raise InvalidArgumentError(
                "there are no bounding_boxes; set use_image_if_no_bounding_boxes"
            )
        scale = np.tile(shape[:2], 2).astype(np.float32)
        objects = (boxes.reshape(-1, 4) if boxes.size else np.array([[0, 0, 1, 1]])) * scale
        crop = rules.draw(rng, shape[:2].astype(int), objects.astype(int), float(coverage))
        return [[*crop[:2], 0], [*(crop[2:] - crop[:2]), -1], [[crop / scale]]]

    size = convert_to_tensor(image_size)
    boxes, coverage = of_one_dtype([bounding_boxes, min_object_covered], _dtypes.float32)
    boxes.shape.assert_is_compatible_with([None, None, 4])
    outputs = [(size.dtype, [3]), (size.dtype, [3]), (_dtypes.float32, [1, 1, 4])]
    return _SampledBox(
        *random_operation(
            "sample_box", draw, [size, boxes, coverage], outputs, seed or seed2 or None
        ).outputs
    )


def draw_bounding_boxes(
    images: Any, boxes: Any, name: str | None = None, colors: Any = None
) -> Tensor:
    """Outlines the boxes of each image of a batch, in each of `colors` in turn."""

    def draw(batch: Array, boxes: Array, palette: Array) -> Array:
        if batch.ndim != 4 or batch.shape[3] not in (1, 3, 4):
            raise ValueError(f"expected a batch with 1, 3 or 4 channels, not {batch.shape}")
        channels, drawn = batch.shape[3], batch.copy()
        palette = np.ones((1, 1)) if colors is None and channels == 1 else palette
        scale = np.tile(np.array(batch.shape[1:3], np.float32) - 1, 2)
        for image, own_boxes in zip(drawn, boxes * scale, strict=True):
            for box, color in zip(own_boxes.astype(int), itertools.cycle(palette)):
                _outline(image, box, color[:channels])
        return drawn

    batch = convert_to_tensor(images)
    require_kind("draw_bounding_boxes", batch.dtype, FLOATS)
    others = of_one_dtype([boxes, _COLORS if colors is None else colors], _dtypes.float32)
    others[0].shape.assert_is_compatible_with([batch.shape[0], None, 4])
    return apply(
        "draw_bounding_boxes", draw, [batch, *others], batch.dtype, batch.shape.with_rank(4)
    )


def _outline(image: Array, box: Array, color: Array) -> None:
    top, left, bottom, right = box
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    inside = (top <= rows) & (rows <= bottom) & (left <= columns) & (columns <= right)
    image[inside & (np.isin(rows, [top, bottom]) | np.isin(columns, [left, right]))] = color
