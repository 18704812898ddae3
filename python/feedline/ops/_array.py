"""Ops that change the type or the layout of an array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline.ops._base import Op, numeric_dtype, shape_with_unknown


@dataclass(frozen=True)
class Cast(Op):
    """As NumPy's `astype`. A float that an integer type cannot hold saturates, and NaN gives 0."""

    dtype: Any

    def _to_native(self) -> _native.Op:
        return _native.cast(numeric_dtype(self.dtype))


@dataclass(frozen=True)
class Length(Op):
    """The length of the first axis, as an int64."""

    def _to_native(self) -> _native.Op:
        return _native.length()


@dataclass(frozen=True)
class Reshape(Op):
    """The same values in another `shape`, which may hold one -1."""

    _moves_pixels_unseen = True

    shape: Sequence[int]

    def _to_native(self) -> _native.Op:
        return _native.reshape(shape_with_unknown(self.shape))


@dataclass(frozen=True)
class Transpose(Op):
    """Orders the last `len(axes)` axes as NumPy would, and keeps any ahead of them."""

    axes: Sequence[int]

    def _to_native(self) -> _native.Op:
        given = check.dimensions("axes", self.axes, least=-64)
        axes = [axis + len(given) if axis < 0 else axis for axis in given]
        if sorted(axes) != list(range(len(axes))):
            raise ValueError(f"axes must name each of {len(axes)} axes once, got {given}")
        return _native.transpose(axes)


@dataclass(frozen=True)
class PadOrTrim(Op):
    """Cuts the first axis to `length`, or pads it with `value`.

    For strings, 0 stands for an empty one, and the padding is str or bytes as the row's are.
    """

    _moves_pixels_unseen = True

    length: int
    value: Any = 0

    def _to_native(self) -> _native.Op:
        if np.ndim(self.value) != 0:
            raise ValueError(f"value must be a single number or string, got {self.value!r}")
        return _native.pad_or_trim(check.integer("length", self.length), self.value)


@dataclass(frozen=True)
class Window(Op):
    """`[T, ...]` to `[T, before + 1 + after, ...]`, repeating the ends; of a dict, each value."""

    _moves_pixels_unseen = True

    before: int = 0
    after: int = 0

    def _to_native(self) -> _native.Op:
        return _native.window(
            check.integer("before", self.before, most=2**31),
            check.integer("after", self.after, most=2**31),
        )
