"""The size of one axis, which may be unknown."""

import operator
from collections.abc import Callable
from typing import Any


def _arithmetic(fn: Callable[[int, int], int]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def combine(a: Any, b: Any) -> Any:
        if not all(isinstance(one, int | Dimension) for one in (a, b)):
            return NotImplemented
        x, y = dimension_value(a), dimension_value(b)
        if x is None or y is None:
            return Dimension(None)
        result = fn(x, y)
        return result if result < 0 else Dimension(result)

    return combine, lambda b, a: combine(a, b)


class Dimension:
    """A size whose `value` is None if it is unknown. A known one is also an `int`."""

    value: int | None

    def __new__(cls, value: Any) -> "Dimension":
        size = as_size(value)
        made: Dimension = object.__new__(_Unknown) if size is None else int.__new__(_Known, size)
        made.value = size
        return made

    def is_compatible_with(self, other: Any) -> bool:
        return None in (self.value, as_size(other)) or self.value == as_size(other)

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"the dimensions {self} and {other} are not compatible")

    def merge_with(self, other: Any) -> "Dimension":
        self.assert_is_compatible_with(other)
        return Dimension(other) if self.value is None else self

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)


class _Known(Dimension, int):
    pass


class _Unknown(Dimension):
    def _compare(self, other: object) -> Any:
        """Neither true nor false, as in TensorFlow."""
        return None

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return "?"

    def __repr__(self) -> str:
        return "Dimension(None)"


def dimension_value(dimension: Any) -> Any:
    return dimension.value if isinstance(dimension, Dimension) else dimension


def as_size(size: Any) -> int | None:
    size = dimension_value(size)
    if size is not None and operator.index(size) < 0:
        raise ValueError(f"a dimension must not be negative, but is {size}")
    return None if size is None else int(operator.index(size))


_wraps_unknown_sizes = False


def shown_size(size: int | None) -> Dimension | None:
    """What indexing a shape gives."""
    return Dimension(size) if size is not None or _wraps_unknown_sizes else None


def disable_v2_behavior() -> None:
    """As in TensorFlow, an unknown size in a shape is then `Dimension(None)`, and not None."""
    global _wraps_unknown_sizes
    _wraps_unknown_sizes = True
