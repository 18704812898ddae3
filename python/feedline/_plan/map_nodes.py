"""The nodes that apply ops and callables."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._plan.node import Builder, Traits
from feedline._plan.value_nodes import OneToOne
from feedline.ops._base import Op


@dataclass(frozen=True, eq=False, repr=False)
class Map(OneToOne):
    functions: tuple[Callable[..., Any], ...]
    keys: tuple[str, ...]
    masks: tuple[str, ...] = ()

    def _traits(self, *upstream: Traits) -> Traits:
        draws = any(isinstance(one, Op) and one._is_random for one in self.functions)
        return upstream[0].randomised() if draws else upstream[0]

    def label(self) -> str:
        names = (
            type(one).__name__ if isinstance(one, Op) else "callable" for one in self.functions
        )
        return f"map({', '.join(names)})"

    def step(self, builder: Builder) -> _native.Step:
        ops: list[_native.Op] = []
        for is_op, run in itertools.groupby(self.functions, lambda one: isinstance(one, Op)):
            if is_op:
                ops += [op._to_native() for op in run if isinstance(op, Op)]
            else:
                ops.append(_native.python_op(builder.keep(_composed(list(run))), False))
        targets = [(key, key in self.masks) for key in self.keys + self.masks]
        return _native.map_step(_native.chain(ops), targets)


def _composed(functions: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        for function in functions:
            value = function(value)
        return value

    return apply


@dataclass(frozen=True, eq=False, repr=False)
class RandomMap(OneToOne):
    function: Callable[[Any, "np.random.Generator"], Any]
    keys: tuple[str, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].randomised()

    def label(self) -> str:
        return "random_map"

    def step(self, builder: Builder) -> _native.Step:
        def apply(value: Any, seed: int) -> Any:
            return self.function(value, np.random.Generator(np.random.PCG64(seed)))

        op = _native.python_op(builder.keep(apply), True)
        return _native.map_step(op, [(key, False) for key in self.keys])
