"""`tensor[...]`, `slice` and `strided_slice`."""

import builtins
from collections.abc import Callable
from typing import Any

from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._shapes import TensorShape
from feedline.compat.v1._tensor import Tensor, apply, as_indices, convert_to_tensor, known_sizes

Key = tuple[Any, ...]


def index(tensor: Tensor, key: Any) -> Tensor:
    """NumPy's basic indexing, in which any number may be a scalar tensor."""
    parts = key if isinstance(key, tuple) else (key,)
    lazy: list[Tensor] = []
    _map_numbers(parts, lambda n: lazy.append(as_indices(n)) if isinstance(n, Tensor) else None)

    def pick(array: Array, *numbers: Array) -> Any:
        known = map(int, numbers)
        return array[_map_numbers(parts, lambda n: next(known) if isinstance(n, Tensor) else n)]

    return apply("index", pick, [tensor, *lazy], tensor.dtype, _indexed_shape(tensor.shape, parts))


def _map_numbers(parts: Key, fn: Callable[[Any], Any]) -> Key:
    return tuple(
        builtins.slice(fn(p.start), fn(p.stop), fn(p.step))
        if isinstance(p, builtins.slice)
        else fn(p)
        for p in parts
    )


def _indexed_shape(shape: TensorShape, parts: Key) -> list[int | None] | None:
    for part in parts:
        is_special = part is None or part is ... or isinstance(part, builtins.slice)
        if not is_special and as_indices(part).shape.ndims not in (0, None):
            raise TypeError("a tensor's index is made of integers, slices, `...` and None")
    if shape.dims is None:
        return None
    spare = len(shape) - sum(part is not None and part is not ... for part in parts)
    if spare < 0:
        raise ValueError(f"too many indices for a tensor of shape {shape}")
    sizes = iter(shape)
    result: list[int | None] = []
    for part in parts:
        if part is None:
            result.append(1)
        elif part is ...:
            result += [next(sizes) for _ in range(spare)]
        else:
            result += _indexed_axis(next(sizes), part)
    return result + list(sizes)


def _indexed_axis(size: int | None, part: Any) -> list[int | None]:
    if not isinstance(part, builtins.slice):
        if size is not None and not isinstance(part, Tensor) and not -size <= part < size:
            raise ValueError(f"index {part} is out of range for an axis of {size}")
        return []
    if size is None or any(isinstance(n, Tensor) for n in (part.start, part.stop, part.step)):
        return [None]
    return [len(range(size)[part])]


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """`size[i]` items from `begin[i]` on each axis; -1 takes all that are left."""
    inputs = tensor, begin, size = convert_to_tensor(input_), as_indices(begin), as_indices(size)
    sizes = known_sizes(size)
    if sizes is not None:
        starts = known_sizes(begin) or [None] * len(sizes)
        sizes = [
            n if n != -1 else None if None in (at, tensor.shape[i]) else tensor.shape[i] - at
            for i, (at, n) in enumerate(zip(starts, sizes, strict=True))
        ]

    def cut(array: Array, begin: Array, size: Array) -> Array:
        return window(array, begin.tolist(), size.tolist())

    return apply("slice", cut, inputs, tensor.dtype, sizes)


def window(array: Array, begin: list[int], size: list[int]) -> Array:
    key = []
    for length, start, count in zip(array.shape, begin, size, strict=True):
        end = length if count == -1 else start + count
        if not 0 <= start <= end <= length:
            raise ValueError(f"{size} items from {begin} do not fit in the shape {array.shape}")
        key.append(builtins.slice(start, end))
    return array[tuple(key)]


def strided_slice(
    input_: Any, begin: Any, end: Any, strides: Any = None, *, name: str | None = None
) -> Tensor:
    """`input_[begin[0]:end[0]:strides[0], ...]`. TensorFlow's masks are not taken."""
    starts = list(begin)
    steps = [1] * len(starts) if strides is None else strides
    key = tuple(builtins.slice(*part) for part in zip(starts, end, steps, strict=True))
    return index(convert_to_tensor(input_), key)
