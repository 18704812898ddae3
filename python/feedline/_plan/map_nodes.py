"""The nodes that apply ops and callables."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._plan.builder import Builder, MeterLabel
from feedline._plan.callables import Function, call_with_generator, name_of, process_step
from feedline._plan.step_nodes import StepNode
from feedline._plan.traits import Traits
from feedline.ops._base import Op
from feedline.ops._followers import Follower


@dataclass(frozen=True, eq=False, repr=False)
class Map(StepNode):
    """Has a step for each run of callables, and for each op or run of ops that are fused."""

    kind = "map"

    functions: tuple[Function, ...]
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

    def runs_python(self) -> bool:
        return not all(isinstance(one, Op) for one in self.functions)

    def keys_touched(self) -> tuple[str, ...]:
        followed = (
            one for key, kind in self.follow for one in (key, *getattr(kind, "per_box", ()))
        )
        return (*self.keys, *self.masks, *followed)

    def steps(self, builder: Builder) -> list[_native.Step]:
        steps: list[_native.Step] = []
        for are_ops, group in itertools.groupby(self.functions, lambda one: isinstance(one, Op)):
            if are_ops:
                steps += self._steps_of_ops(builder, list(group))
            else:
                steps.append(self._step_of_callables(builder, list(group), len(steps)))
        return steps

    def _steps_of_ops(self, builder: Builder, ops: list[Any]) -> list[_native.Step]:
        steps = []
        for fused, count in _native.fuse([op._to_native() for op in ops]):
            run, ops = ops[:count], ops[count:]
            steps.append(self._step(builder, fused, self._add_meters(builder, run), run))
        return steps

    def _step_of_callables(
        self, builder: Builder, functions: list[Any], number: int
    ) -> _native.Step:
        meters = self._add_meters(builder, functions)
        if builder.processes is not None:
            use = _native.TaskUse.map
            task = builder.processes.task(use, functions, _native.derive_seed(self.depth, number))
            return process_step(builder, task, use, meters, self.keys + self.masks)
        # The core refers to a function weakly, which not every callable allows.
        kept = [builder.keep(functools.partial(function)) for function in functions]
        op = _native.python_op(list(zip(kept, meters, strict=True)), False)
        return self._step(builder, op, meters, None)

    def _add_meters(self, builder: Builder, functions: Sequence[Function]) -> list[_native.Meter]:
        batched = self.inputs[0].traits.batched
        return [
            builder.add_meter(MeterLabel(f"map({name_of(one)})", self.role, batched, joined=i > 0))
            for i, one in enumerate(functions)
        ]

    def _step(
        self, builder: Builder, op: _native.Op, meters: list[_native.Meter], work: Any
    ) -> _native.Step:
        followers = [kind._to_native(key) for key, kind in self.follow]
        step = _native.map_step(op, self.keys, self.masks, followers)
        return builder.described(step, meters, (work, self.keys, self.masks, self.follow))


@dataclass(frozen=True, eq=False, repr=False)
class RandomMap(StepNode):
    kind = "random_map"

    function: Function
    keys: tuple[str, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].randomised()

    def display_name(self) -> str:
        return f"random_map({name_of(self.function)})"

    def runs_python(self) -> bool:
        return True

    def keys_touched(self) -> tuple[str, ...]:
        return self.keys

    def steps(self, builder: Builder) -> list[_native.Step]:
        meter = self.set_up(builder).meter
        if builder.processes is not None:
            use = _native.TaskUse.random_map
            task = builder.processes.task(use, [self.function], self.depth)
            return [process_step(builder, task, use, [meter], self.keys)]
        apply = builder.keep(functools.partial(call_with_generator, self.function))
        op = _native.python_op([(apply, meter)], True)
        return [builder.described(_native.map_step(op, self.keys, (), ()), [meter], None)]
