"""The nodes that parse, replace and drop elements by their values."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._plan.builder import Builder, Role
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits
from feedline._records.features import SpecItems
from feedline._records.parsing import example_parser, json_parser, sequence_parser


@dataclass(frozen=True, eq=False, repr=False)
class OneToOne(Node):
    """Its step is put off until a value is needed."""

    role = Role.STEP

    @abc.abstractmethod
    def step(self, builder: Builder) -> _native.Step: ...

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        arguments = [getattr(self, field.name) for field in dataclasses.fields(self)[1:]]
        work_id = builder.work_id((self.kind, arguments))
        setup = self.set_up(builder)
        return Built(
            _native.map_stage(setup, stage, self.step(builder), [setup.meter], work_id), seed
        )


@dataclass(frozen=True, eq=False, repr=False)
class Parse(OneToOne):
    kind = "parse_example"

    specs: SpecItems | None
    key: str = ""

    def step(self, builder: Builder) -> _native.Step:
        parser = None if self.specs is None else example_parser(self.specs)
        return _native.parse_step(parser, self.key)


@dataclass(frozen=True, eq=False, repr=False)
class ParseJson(OneToOne):
    kind = "parse_json"

    specs: SpecItems
    key: str

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_step(json_parser(self.specs), self.key)


@dataclass(frozen=True, eq=False, repr=False)
class ParseSequence(OneToOne):
    kind = "parse_sequence_example"

    context: SpecItems | None
    lists: SpecItems | None

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_sequence_step(sequence_parser(self.context, self.lists))


def name_of(function: Callable[..., Any]) -> str:
    """What people call an op or a callable."""
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


@dataclass(frozen=True, eq=False, repr=False)
class Filter(Node):
    kind = "filter"

    predicate: Callable[[Any], Any]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].by_values()

    def display_name(self) -> str:
        return f"filter({name_of(self.predicate)})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder)
        keeps = builder.keep(lambda element: bool(self.predicate(element)))
        predicate = _native.python_op([(keeps, setup.meter)], False)
        return Built(_native.filter_stage(setup, stage, predicate), seed)


@dataclass(frozen=True, eq=False, repr=False)
class FlatMap(Node):
    kind = "flat_map"

    function: Callable[[Any], Any]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped()

    def display_name(self) -> str:
        return f"flat_map({name_of(self.function)})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        expand = builder.keep(functools.partial(children_of, self.function))
        return Built(_native.flat_map_stage(self.set_up(builder), stage, expand), seed)


def children_of(function: Callable[[Any], Any], element: Any) -> Iterable[Any]:
    """A list or a tuple if the children exist already, and otherwise an iterator."""
    children = function(element)
    if isinstance(children, dict | bytes | str):
        raise TypeError(
            "flat_map's function must give an iterable of elements, "
            f"not a {type(children).__name__}"
        )
    return children if type(children) in (list, tuple) else iter(children)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False, repr=False)
class Unbatch(Node):
    kind = "unbatch"

    only: str

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped()

    def identity(self) -> str:
        return f"unbatch(only={self.only!r})" if self.only else "unbatch"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        return Built(_native.unbatch_stage(self.set_up(builder), stage, self.only), seed)


@dataclass(frozen=True, eq=False, repr=False)
class SkipErrors(Node):
    """Its identity leaves the limit out, so a run that hit it may resume with a higher one."""

    kind = "skip_errors"

    limit: int | None

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].but(length=None, period=None)

    def build(self, builder: Builder) -> Built:
        with builder.tolerating_errors():
            stage, seed = self.inputs[0].build(builder)
        return Built(_native.skip_errors_stage(self.set_up(builder), stage, self.limit), seed)
