"""What is known of a tensor's shape before it is run."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from feedline.compat.v1._dimension import Dimension, as_size, shown_size

Sizes = list[int | None]


class TensorShape:
    """Sizes, of which any may be unknown. `dims` is None if even the rank is."""

    def __init__(self, dims: Any) -> None:
        if isinstance(dims, TensorShape):
            dims = dims._sizes
        elif isinstance(dims, int | Dimension):
            dims = [dims]
        self._sizes: tuple[int | None, ...] | None = (
            None if dims is None else (*map(as_size, dims),)
        )

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self._sizes is None else list(map(Dimension, self._sizes))

    @property
    def ndims(self) -> int | None:
        return None if self._sizes is None else len(self._sizes)

    rank = ndims

    def as_list(self) -> Sizes:
        if self._sizes is None:
            raise ValueError("the shape's rank is unknown; give it with set_shape")
        return list(self._sizes)

    def num_elements(self) -> int | None:
        if not self.is_fully_defined():
            return None
        return math.prod(size or 0 for size in self.as_list())

    def is_fully_defined(self) -> bool:
        return self._sizes is not None and None not in self._sizes

    def is_compatible_with(self, other: Any) -> bool:
        ours, theirs = self._sizes, TensorShape(other)._sizes
        if ours is None or theirs is None:
            return True
        return len(ours) == len(theirs) and all(
            a is None or b is None or a == b for a, b in zip(ours, theirs, strict=True)
        )

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"the shape {self} is not fully known; give it with set_shape")

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"the shapes {self} and {TensorShape(other)} are not compatible")

    def assert_has_rank(self, rank: int) -> None:
        if self.ndims not in (None, rank):
            raise ValueError(f"the shape {self} must have {rank} axes")

    def with_rank(self, rank: int) -> "TensorShape":
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> "TensorShape":
        if self and len(self) < rank:
            raise ValueError(f"the shape {self} must have at least {rank} axes")
        return self

    def with_rank_at_most(self, rank: int) -> "TensorShape":
        if self and len(self) > rank:
            raise ValueError(f"the shape {self} must have at most {rank} axes")
        return self

    def merge_with(self, other: Any) -> "TensorShape":
        """All that either shape knows."""
        other = TensorShape(other)
        self.assert_is_compatible_with(other)
        if self._sizes is None or other._sizes is None:
            return TensorShape(self or other)
        pairs = zip(self._sizes, other._sizes, strict=True)
        return TensorShape(b if a is None else a for a, b in pairs)

    def most_specific_compatible_shape(self, other: Any) -> "TensorShape":
        """Only what both shapes know."""
        other = TensorShape(other)
        if not self or self.ndims != other.ndims:
            return TensorShape(None)
        return TensorShape(a if a == b else None for a, b in zip(self, other, strict=True))

    def concatenate(self, other: Any) -> "TensorShape":
        ours, theirs = self._sizes, TensorShape(other)._sizes
        return TensorShape(None if ours is None or theirs is None else ours + theirs)

    __add__ = concatenate

    def __radd__(self, other: Any) -> "TensorShape":
        return TensorShape(other) + self

    def __getitem__(self, index: Any) -> Any:
        found = None if self._sizes is None else self._sizes[index]
        return TensorShape(found) if isinstance(index, slice) else shown_size(found)

    def _dim(self, index: int) -> Dimension:
        return Dimension(self[index])

    def __iter__(self) -> Iterator[Any]:
        return map(shown_size, self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self._sizes is not None

    def __eq__(self, other: object) -> bool:
        is_shape = isinstance(other, TensorShape | list | tuple)
        return is_shape and self._sizes == TensorShape(other)._sizes

    def __str__(self) -> str:
        return "<unknown>" if self._sizes is None else str(self._sizes).replace("None", "?")

    def __repr__(self) -> str:
        return f"TensorShape({None if self._sizes is None else list(self._sizes)})"


def merged(shapes: Iterable[TensorShape]) -> TensorShape:
    return functools.reduce(TensorShape.merge_with, shapes, TensorShape(None))


def broadcast(a: TensorShape, b: TensorShape) -> TensorShape:
    if not a or not b:
        return TensorShape(None)
    rank = max(len(a), len(b))
    sizes = []
    for pair in zip(*([1] * (rank - len(one)) + one.as_list() for one in (a, b)), strict=True):
        known = set(pair) - {1, None}
        if len(known) > 1:
            raise ValueError(f"the shapes {a} and {b} cannot be broadcast together")
        sizes.append(known.pop() if known else None if None in pair else 1)
    return TensorShape(sizes)


def checked_axis(shape: TensorShape, axis: int) -> int:
    """The axis counted from the front. The rank must be known."""
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"a tensor of shape {shape} has no axis {axis}")
    return axis % len(shape)


def replace_axis(shape: TensorShape, axis: int, sizes: Any) -> TensorShape:
    """`shape` with any number of `sizes` in the place of one axis."""
    if not shape:
        return shape
    at = checked_axis(shape, axis)
    return TensorShape(shape[:at] + sizes + shape[at + 1 :])


def insert_axis(shape: TensorShape, axis: int, size: int | None) -> TensorShape:
    if not shape:
        return shape
    if not -len(shape) - 1 <= axis <= len(shape):
        raise ValueError(f"cannot put a new axis at {axis} of the shape {shape}")
    at = axis % (len(shape) + 1)
    return TensorShape(shape[:at].concatenate([size]) + shape[at:])


def unknown_sizes(shape: TensorShape) -> TensorShape:
    """Only the rank of `shape`."""
    return TensorShape([None] * len(shape) if shape else None)
