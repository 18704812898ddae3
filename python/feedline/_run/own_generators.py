"""The generators that a data set or callable keeps for itself, as albumentations' transforms do.

Each worker has a copy, and all would draw the same numbers. So they are seeded for each call, like
the global ones.
"""

import gc
import itertools
import random
import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from feedline._plan.callables import Link, Use

_MOST_LOOKED_AT = 2000
_LARGEST_CONTAINER = 100


def generators_of(link: Link) -> list[Any]:
    """It looks only at what is near, so that a large table does not hold up the start."""
    if link.use is Use.GENERATOR:  # which runs once, and so draws in order
        return []
    found = [link.function]
    seen = {id(one) for one in (link.function, *global_generators())}
    for value in itertools.islice(found, _MOST_LOOKED_AT):
        for part in _parts_of(value) if len(found) < _MOST_LOOKED_AT else ():
            if id(part) not in seen:
                seen.add(id(part))
                found.append(part)
    return list(filter(_is_generator, found))


def seed(generator: Any, number: int) -> None:
    if isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(number).state
    elif isinstance(generator, np.random.RandomState):  # whose bits are found by themselves
        generator.set_state({**generator.get_state(legacy=False), "has_gauss": 0})
    elif isinstance(generator, random.Random):
        generator.seed(number)
    else:
        generator.manual_seed(number)


def global_generators() -> list[Any]:
    numpy = sys.modules.get("numpy.random.mtrand")
    torch = getattr(sys.modules.get("torch"), "default_generator", None)
    return [
        vars(random)["_inst"],
        numpy and numpy._rand,
        numpy and numpy._rand._bit_generator,
        torch,
    ]


def global_generator(index: int) -> Any:
    return global_generators()[index]


def _is_generator(value: Any) -> bool:
    kinds: list[Any] = [random.Random, getattr(sys.modules.get("torch"), "Generator", ())]
    if "numpy.random" in sys.modules:
        kinds += [np.random.BitGenerator, np.random.RandomState]
    return issubclass(type(value), tuple(kinds)) and type(value) is not random.SystemRandom


def _parts_of(value: Any) -> Iterable[Any]:
    kind = type(value)
    if issubclass(kind, type):
        return [getattr(value, name, None) for name in ("__getitem__", "__call__", "forward")]
    if kind is types.FunctionType:
        used = map(value.__globals__.get, value.__code__.co_names)
        return [value.__closure__, value.__defaults__, *used]
    is_large = kind in (list, tuple, dict, set) and len(value) > _LARGEST_CONTAINER
    return () if is_large or issubclass(kind, types.ModuleType) else gc.get_referents(value)
