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
    """As NumPy's `astype`. A float that an integer type cannot hold saturates, and NaN gives 0.

    Args:
        dtype: A NumPy dtype or its name, "bfloat16" included.

    Examples:
        >>> ops.Cast("uint8")([0.5, 300.0])
        array([  0, 255], dtype=uint8)
    """

    dtype: Any

    def _to_native(self) -> _native.Op:
        return _native.cast(numeric_dtype(self.dtype))


@dataclass(frozen=True)
class Length(Op):
    """The length of the first axis, as an int64.

    Examples:
        >>> print(ops.Length()([7, 8, 9]))
        3
    """

    def _to_native(self) -> _native.Op:
        return _native.length()


@dataclass(frozen=True)
class Reshape(Op):
    """The same values in another `shape`, which may hold one -1.

    Args:
        shape: The new one.

    Examples:
        >>> ops.Reshape([-1, 2])([1, 2, 3, 4]).tolist()
        [[1, 2], [3, 4]]
    """

    _moves_pixels_unseen = True

    shape: Sequence[int]

    def _to_native(self) -> _native.Op:
        return _native.reshape(shape_with_unknown(self.shape))


@dataclass(frozen=True)
class Transpose(Op):
    """Orders the last `len(axes)` axes as NumPy would, and keeps any ahead of them.

    Args:
        axes: The new order.

    Examples:
        >>> ops.Transpose((2, 0, 1))(np.zeros((5, 32, 48, 3), np.uint8)).shape
        (5, 3, 32, 48)
    """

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

    Args:
        length: That of the result.
        value: What it pads with.

    Examples:
        >>> ops.PadOrTrim(3, -1)([7])
        array([ 7, -1, -1])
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
    """`[T, ...]` to `[T, before + 1 + after, ...]`, repeating the ends; of a dict, each value.

    Args:
        before: How many earlier steps each has.
        after: How many later ones.

    Examples:
        >>> ops.Window(before=1)([1, 2, 3]).tolist()
        [[1, 1], [1, 2], [2, 3]]
    """

    _moves_pixels_unseen = True

    before: int = 0
    after: int = 0

    def _to_native(self) -> _native.Op:
        return _native.window(
            check.integer("before", self.before, most=2**31),
            check.integer("after", self.after, most=2**31),
        )
