"""The keys of NumPy's basic indexing, in which some numbers are known only when a graph runs."""

from collections.abc import Callable
from typing import Any

from feedline.compat.v1._shapes import Sizes, TensorShape

Key = tuple[Any, ...]

UNKNOWN = object()  # stands for such a number


def map_numbers(key: Key, fn: Callable[[Any], Any]) -> Key:
    """Changes each index, start, stop and step."""

    def change(part: Any) -> Any:
        if isinstance(part, slice):
            return slice(change(part.start), change(part.stop), change(part.step))
        return part if part is None or part is ... else fn(part)

    return tuple(map(change, key))


def indexed_shape(shape: TensorShape, key: Key) -> Sizes | None:
    if not shape:
        return None
    spare = len(shape) - sum(part is not None and part is not ... for part in key)
    if spare < 0:
        raise ValueError(f"too many indices for a tensor of shape {shape}")
    sizes = iter(shape.as_list())
    result: Sizes = []
    for part in key:
        if part is None:
            result.append(1)
        elif part is ...:
            result += [next(sizes) for _ in range(spare)]
        else:
            result += _indexed_axis(next(sizes), part)
    return result + list(sizes)


def _indexed_axis(size: int | None, part: Any) -> Sizes:
    if not isinstance(part, slice):
        if size is not None and part is not UNKNOWN and not -size <= part < size:
            raise ValueError(f"index {part} is out of range for an axis of {size}")
        return []
    if size is None or UNKNOWN in (part.start, part.stop, part.step):
        return [None]
    return [len(range(size)[part])]
