"""Users' functions, as the plan has them."""

import enum
import functools
import operator
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from feedline import _native
from feedline._base.conversion import is_tensor

Function = Callable[..., Any]


def name_of(function: Function) -> str:
    """What people call an op or a callable."""
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


class Use(enum.Enum):
    DATA_SET = enum.auto()  # the function is the data set itself
    MAP = enum.auto()
    RANDOM_MAP = enum.auto()
    FILTER = enum.auto()
    FLAT_MAP = enum.auto()
    GENERATOR = enum.auto()
    PADDED_COLLATE = enum.auto()


class Link(NamedTuple):
    """One function of a call, whose functions run in turn with no conversion between them.

    Attributes:
        salt: Sets its global seed apart from those of the element's other functions.
        keys: It is called on the value at each of these key paths.
        needs_own_copy: It is the first of its stage, and may change what it gets.
    """

    use: Use
    function: Any
    salt: int
    keys: tuple[str, ...] = ("",)
    needs_own_copy: bool = True

    def name(self) -> str:
        return type(self.function).__name__ if self.use is Use.DATA_SET else name_of(self.function)

    def as_called(self) -> Function:
        """What the core calls. It is a new object, to which a weak reference can be made."""
        if self.use is Use.MAP:
            return functools.partial(self.function)
        if self.use is Use.GENERATOR:
            return functools.partial(_elements_of, [], self.function)
        return functools.partial(_THROUGH[self.use], self.function)

    def to_native(self, called: Function) -> _native.Link:
        draws = self.use is Use.RANDOM_MAP
        return _native.Link(called, self.keys, self.salt, draws, self.needs_own_copy)


@dataclass
class Whereabouts:
    """Where a link runs, which may change while its feed does."""

    in_processes: bool = False
    reason: str = ""


class MeteredLink(NamedTuple):
    link: Link
    meter: _native.Meter
    whereabouts: Whereabouts


class Call(NamedTuple):
    links: Sequence[MeteredLink]
    form: _native.Form  # of its results

    @property
    def keys(self) -> list[str]:
        """The outermost of those of the links."""
        keys = dict.fromkeys(key for one in self.links for key in one.link.keys)
        return [key for key in keys if not any(key != one and holds(one, key) for one in keys)]


def holds(outer: str, key: str) -> bool:
    """Whether the key path `key` is `outer`, or leads into it."""
    return not outer or f"{key}/".startswith(f"{outer}/")


def overlap(keys: Iterable[str], others: Sequence[str]) -> bool:
    return any(holds(key, one) or holds(one, key) for key in keys for one in others)


def children_of(function: Callable[[Any], Iterable[Any]], element: Any) -> Iterator[Any]:
    children = function(element)
    if isinstance(children, Mapping | bytes | str):
        raise TypeError(
            "flat_map's function must give an iterable of elements, "
            f"not a {type(children).__name__}"
        )
    return iter(children)


def _call_with_generator(function: Function, value: Any, seed: int) -> Any:
    return function(value, np.random.Generator(np.random.PCG64(seed)))


def _is_kept(predicate: Function, element: Any) -> bool:
    return bool(predicate(element))


def _elements_of(kept: list[Any], function: Callable[[], Iterable[Any]], _: Any) -> Any:
    """The core gets a weak reference, so that the collector can see a cycle through them."""
    kept[:] = [(element for element in function())]
    return weakref.proxy(kept[0])


def _collate_padded(collate: Function, pairs: list[tuple[Any, bool]]) -> Any:
    batch, valid = collate([row for row, _ in pairs]), np.array([one for _, one in pairs])
    if not isinstance(batch, MutableMapping) or "valid" in batch:
        raise TypeError(
            "remainder='pad' marks the rows that it adds under the key 'valid', so collate must "
            f"give a dict without that key; it gave {type(batch).__name__}"
        )
    has_tensors = any(map(is_tensor, batch.values()))
    batch["valid"] = sys.modules["torch"].from_numpy(valid) if has_tensors else valid
    return batch


_THROUGH: dict[Use, Function] = {
    Use.DATA_SET: operator.getitem,
    Use.RANDOM_MAP: _call_with_generator,
    Use.FILTER: _is_kept,
    Use.FLAT_MAP: children_of,
    Use.PADDED_COLLATE: _collate_padded,
}
