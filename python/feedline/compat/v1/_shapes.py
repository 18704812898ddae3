"""What is known of a tensor's shape before it is run."""

import operator
from collections.abc import Iterator
from typing import Any

Dims = tuple[int | None, ...]


class _Dimension(int):
    """A known size, which TensorFlow 1 programs read as `shape[0].value`."""

    @property
    def value(self) -> int:
        return int(self)


class TensorShape:
    """Sizes, of which any may be `None` for unknown. `dims` is `None` if even the rank is."""

    def __init__(self, dims: Any) -> None:
        if isinstance(dims, TensorShape):
            dims = dims.dims
        elif isinstance(dims, int):
            dims = [dims]
        self.dims: Dims | None = None if dims is None else tuple(map(_as_size, dims))

    @property
    def ndims(self) -> int | None:
        return None if self.dims is None else len(self.dims)

    rank = ndims

    def as_list(self) -> list[int | None]:
        if self.dims is None:
            raise ValueError("the shape's rank is unknown; give it with set_shape")
        return list(self.dims)

    def is_fully_defined(self) -> bool:
        return self.dims is not None and None not in self.dims

    def is_compatible_with(self, other: Any) -> bool:
        ours, theirs = self.dims, TensorShape(other).dims
        if ours is None or theirs is None:
            return True
        return len(ours) == len(theirs) and all(
            a is None or b is None or a == b for a, b in zip(ours, theirs, strict=True)
        )

    def merge_with(self, other: Any) -> "TensorShape":
        """All that either shape knows."""
        other = TensorShape(other)
        if not self.is_compatible_with(other):
            raise ValueError(f"the shapes {self} and {other} are not compatible")
        if self.dims is None or other.dims is None:
            return TensorShape(other if self.dims is None else self)
        return TensorShape(b if a is None else a for a, b in zip(self, other, strict=True))

    def concatenate(self, other: Any) -> "TensorShape":
        theirs = TensorShape(other).dims
        return TensorShape(None if self.dims is None or theirs is None else self.dims + theirs)

    def __getitem__(self, index: Any) -> Any:
        found: Any = None if self.dims is None else self.dims[index]
        if isinstance(index, slice):
            return TensorShape(found)
        return None if found is None else _Dimension(found)

    def __iter__(self) -> Iterator[int | None]:
        return iter(self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self.dims is not None

    def __eq__(self, other: object) -> bool:
        is_shape = isinstance(other, TensorShape | list | tuple)
        return is_shape and self.dims == TensorShape(other).dims

    def __str__(self) -> str:
        return "<unknown>" if self.dims is None else str(self.dims).replace("None", "?")

    def __repr__(self) -> str:
        return f"TensorShape({None if self.dims is None else list(self.dims)})"


def broadcast(a: TensorShape, b: TensorShape) -> TensorShape:
    if a.dims is None or b.dims is None:
        return TensorShape(None)
    rank = max(len(a), len(b))
    sizes = []
    for pair in zip(*((1,) * (rank - len(dims)) + dims for dims in (a.dims, b.dims)), strict=True):
        known = set(pair) - {1, None}
        if len(known) > 1:
            raise ValueError(f"the shapes {a} and {b} cannot be broadcast together")
        sizes.append(known.pop() if known else None if None in pair else 1)
    return TensorShape(sizes)


def _as_size(size: Any) -> int | None:
    if size is not None and operator.index(size) < 0:
        raise ValueError(f"a dimension must not be negative, but is {size}")
    return None if size is None else int(operator.index(size))
