"""The nodes that parse, replace and drop elements by their values."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._plan.node import Builder, Built, Node, Request, Traits
from feedline._records.features import SpecItems
from feedline._records.parsing import example_parser, sequence_parser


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
