"""The nodes that apply ops and callables."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._plan.builder import Builder, MeterLabel, Role
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits
from feedline._plan.value_nodes import name_of
from feedline.ops._base import Op
from feedline.ops._followers import Follower

_Function = Callable[..., Any]


@dataclass(frozen=True, eq=False, repr=False)
class Map(Node):
    """Has a step for each run of callables, and for each op or run of ops that are fused."""

    kind = "map"
    role = Role.STEP

    functions: tuple[_Function, ...]
    keys: tuple[str, ...]
    masks: tuple[str, ...] = ()
    follow: tuple[tuple[str, Follower], ...] = ()

    def _traits(self, *upstream: Traits) -> Traits:
        draws = any(isinstance(one, Op) and one._is_random for one in self.functions)
        return upstream[0].randomised() if draws else upstream[0]

    def identity(self) -> str:
        names = (
            type(one).__name__ if isinstance(one, Op) else "callable" for one in self.functions
        )
        return f"map({', '.join(names)})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        for are_ops, group in itertools.groupby(self.functions, lambda one: isinstance(one, Op)):
            add_steps = self._add_ops if are_ops else self._add_callables
            stage = add_steps(builder, stage, list(group))
        return Built(stage, seed)

    def _add_ops(self, builder: Builder, stage: _native.Stage, ops: list[Any]) -> _native.Stage:
        for fused, count in _native.fuse([op._to_native() for op in ops]):
            run, ops = ops[:count], ops[count:]
            stage = self._add_step(builder, stage, fused, self._add_meters(builder, run), run)
        return stage

    def _add_callables(
        self, builder: Builder, stage: _native.Stage, functions: list[Any]
    ) -> _native.Stage:
        meters = self._add_meters(builder, functions)
        # The core refers to a function weakly, which not every callable allows.
        kept = [builder.keep(functools.partial(function)) for function in functions]
        op = _native.python_op(list(zip(kept, meters, strict=True)), False)
        return self._add_step(builder, stage, op, meters, None)

    def _add_meters(self, builder: Builder, functions: Sequence[_Function]) -> list[_native.Meter]:
        batched = self.inputs[0].traits.batched
        return [
            builder.add_meter(MeterLabel(f"map({name_of(one)})", self.role, batched, joined=i > 0))
            for i, one in enumerate(functions)
        ]

    def _add_step(
        self,
        builder: Builder,
        stage: _native.Stage,
        op: _native.Op,
        meters: list[_native.Meter],
        work: Any,
    ) -> _native.Stage:
        followers = [kind._to_native(key) for key, kind in self.follow]
        setup = builder.set_up(meters[0], self.inputs[0].traits)
        step = _native.map_step(op, self.keys, self.masks, followers)
        work_id = builder.work_id((work, self.keys, self.masks, self.follow))
        return _native.map_stage(setup, stage, step, meters, work_id)


@dataclass(frozen=True, eq=False, repr=False)
class RandomMap(Node):
    kind = "random_map"
    role = Role.STEP

    function: Callable[[Any, "np.random.Generator"], Any]
    keys: tuple[str, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].randomised()

    def display_name(self) -> str:
        return f"random_map({name_of(self.function)})"

    def build(self, builder: Builder) -> Built:
        def apply(value: Any, seed: int) -> Any:
            return self.function(value, np.random.Generator(np.random.PCG64(seed)))

        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder)
        op = _native.python_op([(builder.keep(apply), setup.meter)], True)
        step = _native.map_step(op, self.keys, (), ())
        return Built(
            _native.map_stage(setup, stage, step, [setup.meter], builder.work_id(None)), seed
        )
