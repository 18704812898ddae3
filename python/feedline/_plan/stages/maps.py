"""The stages that apply ops and callables."""

import itertools
from collections.abc import Iterator
from typing import Any

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder, MeterLabel
from feedline._plan.callables import Function, Link, MeteredLink, Use, name_of
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Stage
from feedline._plan.stages.joins import Zip
from feedline._plan.stages.order import Shuffle, Slice
from feedline._plan.stages.reading import Source
from feedline._plan.stages.steps import Steps
from feedline._plan.traits import Traits
from feedline.ops._base import Op, Scope
from feedline.ops._followers import Fields


@frozen()
class Map(Steps):
    """Has a step for each run of callables, and for each op or run of ops that are fused."""

    kind = "map"
    saved = ("names",)
    unnamed = 1

    functions: tuple[Function, ...]
    fields: Fields
    copied: tuple[str, ...] = ()  # the paths whose values are copied to the keys of `fields` first

    @property
    def names(self) -> list[str]:
        return [type(one).__name__ if isinstance(one, Op) else "callable" for one in self.functions]

    def traits(self, *inputs: Traits) -> Traits:
        draws = any(isinstance(one, Op) and one._is_random for one in self.functions)
        traits = inputs[0].randomised() if draws else inputs[0]
        return traits.but(collated=traits.collated and self.ends_with_call())

    def runs_python(self) -> bool:
        return not all(isinstance(one, Op) for one in self.functions)

    def starts_with_call(self) -> bool:
        return not (self.copied or isinstance(self.functions[0], Op))

    def ends_with_call(self) -> bool:
        return not isinstance(self.functions[-1], Op)

    def form_of_input(self, own: _native.Form) -> _native.Form:
        is_all_for_an_op = self.fields.keys == ("",) and isinstance(self.functions[0], Op)
        return _native.Form.arrays if is_all_for_an_op else super().form_of_input(own)

    def keys_touched(self) -> tuple[str, ...]:
        return (*self.fields.all_keys(), *self.copied)

    def decodes_media(self) -> bool:
        return any(isinstance(one, Op) and one._decodes_media for one in self.functions)

    def works_by_rows(self) -> bool:
        return all(isinstance(one, Op) and one._scope is Scope.ROW for one in self.functions)

    def steps(self, site: Site, builder: Builder) -> list[_native.Step]:
        has_rows = builder.rules.maps_rows and _has_rows(site.node.inputs[0], self.fields.keys[0])

        def scope_of(function: Function) -> Scope | None:
            if not isinstance(function, Op):
                return None
            return function._scope if has_rows else Scope.WHOLE

        steps: list[_native.Step] = []
        own_steps = 0
        groups = [
            (scope, list(some)) for scope, some in itertools.groupby(self.functions, scope_of)
        ]
        for scope, group in groups:
            if scope is not None:
                steps += (made := self._steps_of_ops(site, builder, group, scope))
                own_steps += len(made)
                continue
            links = self._links(site, builder, group, _native.derive_seed(site.depth, own_steps))
            own_steps += 1
            if group is groups[-1][1]:
                steps += builder.call_steps(links, site.form, site.leaves_call_open)
            else:
                steps += builder.call_steps(links, _native.Form.arrays)
        copies = list(zip(self.fields.keys, self.copied, strict=False))
        return [_native.copy_keys_step(copies), *steps] if copies else steps

    def _links(
        self, site: Site, builder: Builder, functions: list[Function], salt: int
    ) -> list[MeteredLink]:
        keys = self.fields.keys
        return [
            builder.metered(
                Link(Use.MAP, one, _native.derive_seed(salt, i), keys, needs_own_copy=i == 0),
                self._label(site, one),
            )
            for i, one in enumerate(functions)
        ]

    def _steps_of_ops(
        self, site: Site, builder: Builder, ops: list[Any], scope: Scope
    ) -> list[_native.Step]:
        steps = []
        for fused, count in _native.fuse([op._to_native_in(_folder_of(site.node)) for op in ops]):
            run, ops = ops[:count], ops[count:]
            fields = self.fields.to_native(are_images=any(op._takes_images for op in run))
            if scope is Scope.WHOLE:
                step = _native.map_step(fused, fields)
            else:
                step = _native.map_rows_step(fused, fields, scope is Scope.ROWS_ALIKE)
            labels = [self._label(site, op)._replace(fused=i > 0) for i, op in enumerate(run)]
            meters = list(map(builder.add_meter, labels))
            steps.append(builder.described(step, meters, ([op._work() for op in run], self.fields)))
        return steps

    def _label(self, site: Site, function: Function) -> MeterLabel:
        return MeterLabel(f"map({name_of(function)})", self.role, site.upstream.batched)


@frozen()
class OneCall(Steps):
    """Has one callable."""

    function: Function
    fields: Fields = Fields(("",))

    def use(self) -> Use:
        return Use.MAP

    def display_name(self) -> str:
        return f"{self.kind}({name_of(self.function)})"

    def runs_python(self) -> bool:
        return True

    def starts_with_call(self) -> bool:
        return True

    def ends_with_call(self) -> bool:
        return True

    def keys_touched(self) -> tuple[str, ...]:
        return self.fields.keys

    def steps(self, site: Site, builder: Builder) -> list[_native.Step]:
        link = Link(self.use(), self.function, _native.derive_seed(site.depth, 0), self.fields.keys)
        label = MeterLabel(self.display_name(), self.role, site.upstream.batched)
        return builder.call_steps([builder.metered(link, label)], site.form, site.leaves_call_open)


class RandomMap(OneCall):
    kind = "random_map"

    def use(self) -> Use:
        return Use.RANDOM_MAP

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].randomised()


class LoadJson(OneCall):
    kind = "load_json"

    def display_name(self) -> str:
        return "parse_json"


@frozen()
class Collate(OneCall):
    """Follows a batch that lists its rows."""

    kind = "collate"

    adds_valid: bool = False

    def use(self) -> Use:
        return Use.PADDED_COLLATE if self.adds_valid else Use.MAP

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].but(collated=True)


def ahead_of_collate(node: Node, method: str) -> tuple[Node, list[Stage]]:
    """The lists of rows that a collated stream is made of, and the stages that follow them."""
    chain = []
    while not isinstance(node.stage, Collate):
        if not isinstance(node.stage, Steps | Slice | Shuffle):
            raise ValueError(
                f"{method} works on the rows that collate gets, so only maps, take, skip and "
                f"shuffle may stand between them; move {node.stage.kind} ahead of the batch"
            )
        chain.append(node.stage)
        node = node.inputs[0]
    return node.inputs[0], [node.stage, *reversed(chain)]


def check_order(functions: tuple[Function, ...], node: Node, key: str) -> None:
    """Of a map on `key` that follows `node`."""
    for place, function in enumerate(functions):
        if isinstance(function, Op):
            function._check_after(itertools.chain(functions[:place][::-1], _applied(node, key)))


def _applied(node: Node, key: str) -> Iterator[Function]:
    """The functions that made the value at `key`, latest first, as far as that is certain."""
    while len(node.inputs) == 1:
        if isinstance(stage := node.stage, Map) and key in stage.fields.keys:
            yield from reversed(stage.functions)
            key = stage.copied[stage.fields.keys.index(key)] if stage.copied else key
        elif stage.kind == "flat_map" or (isinstance(stage, Steps) and _may_change_any(stage)):
            return
        node = node.inputs[0]


def _may_change_any(stage: Steps) -> bool:
    return not isinstance(stage, Map) or "" in stage.fields.keys


def _has_rows(node: Node, key: str) -> bool:
    """Whether the value at `key` is a batch, which one stream of a zip may be by itself."""
    while not node.traits.batched and isinstance(node.stage, Map | OneCall | Slice | Shuffle):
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
