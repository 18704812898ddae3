"""The nodes that replace and drop elements by their values."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.callables import children_of, is_kept, name_of, process_step
from feedline._plan.node import EVALUATED, Built, Node
from feedline._plan.traits import Traits


@dataclass(frozen=True, eq=False, repr=False)
class Filter(Node):
    kind = "filter"
    state_path = EVALUATED

    predicate: Callable[[Any], Any]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].by_values()

    def display_name(self) -> str:
        return f"filter({name_of(self.predicate)})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder)
        if builder.processes is None:
            keeps = builder.keep(functools.partial(is_kept, self.predicate))
            predicate = _native.python_op([(keeps, setup.meter)], False)
            return Built(_native.filter_stage(setup, stage, predicate), seed)
        use = _native.TaskUse.filter
        task = builder.processes.task(use, [self.predicate], self.depth)
        judged = builder.with_steps(stage, [process_step(builder, task, use, [setup.meter])])
        return Built(_native.filter_stage(setup, judged, None), seed)

    def runs_python(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, repr=False)
class FlatMap(Node):
    kind = "flat_map"
    state_path = EVALUATED

    function: Callable[[Any], Any]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped()

    def display_name(self) -> str:
        return f"flat_map({name_of(self.function)})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder)
        if builder.processes is None:
            expand = builder.keep(functools.partial(children_of, self.function))
            return Built(_native.flat_map_stage(setup, stage, expand), seed)
        use = _native.TaskUse.flat_map
        task = builder.processes.task(use, [self.function], self.depth)
        begun = builder.with_steps(stage, [process_step(builder, task, use, [setup.meter])])
        return Built(_native.process_flat_map_stage(setup, begun, task), seed)

    def runs_python(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, repr=False)
class Unbatch(Node):
    kind = "unbatch"
    state_path = EVALUATED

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
    state_path = EVALUATED

    limit: int | None

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].but(length=None, period=None)

    def build(self, builder: Builder) -> Built:
        with builder.tolerating_errors():
            stage, seed = self.inputs[0].build(builder)
        return Built(_native.skip_errors_stage(self.set_up(builder), stage, self.limit), seed)
