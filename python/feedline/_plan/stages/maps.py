"""The stages that apply ops and callables."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._plan.builder import Builder, MeterLabel
from feedline._plan.callables import Call, Function, name_of
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stages.joins import Zip
from feedline._plan.stages.order import Shuffle, Slice
from feedline._plan.stages.reading import Source
from feedline._plan.stages.steps import Steps
from feedline._plan.traits import Traits
from feedline.ops._base import Op, Scope
from feedline.ops._followers import Fields


@dataclass(frozen=True, eq=False)
class Map(Steps):
    """Has a step for each run of callables, and for each op or run of ops that are fused."""

    kind = "map"
    saved = ("names",)
    unnamed = 1

    functions: tuple[Function, ...]
    fields: Fields

    @property
    def names(self) -> list[str]:
        return [type(one).__name__ if isinstance(one, Op) else "callable" for one in self.functions]

    def traits(self, *inputs: Traits) -> Traits:
        draws = any(isinstance(one, Op) and one._is_random for one in self.functions)
        return inputs[0].randomised() if draws else inputs[0]

    def runs_python(self) -> bool:
        return not all(isinstance(one, Op) for one in self.functions)

    def keys_touched(self) -> tuple[str, ...]:
        return self.fields.all_keys()

    def works_by_rows(self) -> bool:
        return all(isinstance(one, Op) and one._scope is Scope.ROW for one in self.functions)

    def steps(self, site: Site, builder: Builder) -> list[_native.Step]:
        has_rows = builder.rules.maps_rows and _has_rows(site.node.inputs[0], self.fields.keys[0])

        def scope_of(function: Function) -> Scope | None:
            if not isinstance(function, Op):
                return None
            return function._scope if has_rows else Scope.WHOLE

        steps: list[_native.Step] = []
        for scope, group in itertools.groupby(self.functions, scope_of):
            if scope is None:
                steps.append(self._step_of_callables(site, builder, list(group), len(steps)))
            else:
                steps += self._steps_of_ops(site, builder, list(group), scope)
        return steps

    def _step_of_callables(
        self, site: Site, builder: Builder, functions: list[Function], number: int
    ) -> _native.Step:
        salt = _native.derive_seed(site.depth, number)
        call = Call(functions, self._add_meters(site, builder, functions), salt)
        return builder.python.map(builder, call, self.fields, draws=False)

    def _steps_of_ops(
        self, site: Site, builder: Builder, ops: list[Any], scope: Scope
    ) -> list[_native.Step]:
        steps, fields = [], self.fields.to_native()
        for fused, count in _native.fuse([op._to_native_in(_folder_of(site.node)) for op in ops]):
            run, ops = ops[:count], ops[count:]
            if scope is Scope.WHOLE:
                step = _native.map_step(fused, fields)
            else:
                step = _native.map_rows_step(fused, fields, scope is Scope.ROWS_ALIKE)
            meters = self._add_meters(site, builder, run)
            steps.append(builder.described(step, meters, (run, self.fields)))
        return steps

    def _add_meters(
        self, site: Site, builder: Builder, functions: Sequence[Function]
    ) -> list[_native.Meter]:
        batched = site.upstream.batched
        return [
            builder.add_meter(MeterLabel(f"map({name_of(one)})", self.role, batched, joined=i > 0))
            for i, one in enumerate(functions)
        ]


@dataclass(frozen=True, eq=False)
class RandomMap(Steps):
    kind = "random_map"

    function: Function
    fields: Fields

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].randomised()

    def display_name(self) -> str:
        return f"random_map({name_of(self.function)})"

    def runs_python(self) -> bool:
        return True

    def keys_touched(self) -> tuple[str, ...]:
        return self.fields.keys

    def steps(self, site: Site, builder: Builder) -> list[_native.Step]:
        call = Call([self.function], [builder.meter(site)], site.depth)
        return [builder.python.map(builder, call, self.fields, draws=True)]


def _has_rows(node: Node, key: str) -> bool:
    """Whether the value at `key` is a batch, which one stream of a zip may be by itself."""
    while not node.traits.batched and isinstance(node.stage, Map | RandomMap | Slice | Shuffle):
        node = node.inputs[0]
    if node.traits.batched or not isinstance(node.stage, Zip):
        return node.traits.batched
    first, _, rest = key.partition("/")
    streams = dict(zip(node.stage.keys or map(str, itertools.count()), node.inputs, strict=False))
    return first in streams and _has_rows(streams[first], rest)


def _folder_of(node: Node) -> str:
    while node.inputs:
        node = node.inputs[0]
    assert isinstance(node.stage, Source)
    return node.stage.folder
