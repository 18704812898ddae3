"""The nodes that work on values."""

import abc
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._features import SpecItems
from feedline._parsing import example_parser, sequence_parser
from feedline._stream.node import Builder, Built, Node, Request, Traits
from feedline.ops._base import Op


@dataclass(frozen=True, eq=False, repr=False)
class OneToOne(Node):
    """Its step is put off until a value is needed."""

    @abc.abstractmethod
    def step(self, builder: Builder) -> _native.Step: ...

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, request)
        return Built(
            _native.map_stage(builder.set_up(self, request), stage, self.step(builder)), seed
        )


@dataclass(frozen=True, eq=False, repr=False)
class Parse(OneToOne):
    specs: SpecItems | None
    key: str = ""

    def label(self) -> str:
        return "parse_example"

    def step(self, builder: Builder) -> _native.Step:
        parser = None if self.specs is None else example_parser(self.specs)
        return _native.parse_step(parser, self.key)


@dataclass(frozen=True, eq=False, repr=False)
class ParseSequence(OneToOne):
    context: SpecItems | None
    lists: SpecItems | None

    def label(self) -> str:
        return "parse_sequence_example"

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_sequence_step(sequence_parser(self.context, self.lists))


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


@dataclass(frozen=True, eq=False, repr=False)
class OneToMany(Node):
    """Its step gives a tuple of the elements that take the place of each."""

    @abc.abstractmethod
    def step(self, builder: Builder) -> _native.Step: ...

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped()

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, request)
        setup = builder.set_up(self, request)
        renumber = not isinstance(self, Filter)
        return Built(_native.flatten_stage(setup, stage, self.step(builder), renumber), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Filter(OneToMany):
    predicate: Callable[[Any], Any]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].by_values().but(length=None, certain=False)

    def label(self) -> str:
        return "filter"

    def step(self, builder: Builder) -> _native.Step:
        keeps = builder.keep(lambda element: bool(self.predicate(element)))
        return _native.filter_step(_native.python_op(keeps, False))


@dataclass(frozen=True, eq=False, repr=False)
class FlatMap(OneToMany):
    function: Callable[[Any], Any]

    def label(self) -> str:
        return "flat_map"

    def step(self, builder: Builder) -> _native.Step:
        def expand(element: Any) -> tuple[Any, ...]:
            children = self.function(element)
            if isinstance(children, dict | bytes | str):
                raise TypeError(
                    "flat_map's function must give an iterable of elements, "
                    f"not a {type(children).__name__}"
                )
            return tuple(children)

        return _native.map_step(_native.python_op(builder.keep(expand), False), [("", False)])


@dataclass(frozen=True, eq=False, repr=False)
class Unbatch(OneToMany):
    only: str

    def label(self) -> str:
        return f"unbatch(only={self.only!r})" if self.only else "unbatch"

    def step(self, builder: Builder) -> _native.Step:
        return _native.unbatch_step(self.only)


@dataclass(frozen=True, eq=False, repr=False)
class SkipErrors(Node):
    limit: int | None

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].but(length=None, certain=False)

    def label(self) -> str:
        return "skip_errors"  # a run that hit the limit may resume with a higher one

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, Request(tolerant=True))
        return Built(
            _native.skip_errors_stage(builder.set_up(self, request), stage, self.limit), seed
        )
