"""The stages that take their inputs in turn, or an element of each at a time."""

import math
from collections.abc import Sequence
from typing import Any

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.changes import Change, Freedom, past_the_end
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Built, Stage
from feedline._plan.traits import Traits


def joint_seed(sites: Sequence[Site], built: Sequence[Built]) -> int:
    """Derived from the inputs that have seeds, or from all if none has."""
    any_seeded = any(site.node.traits.seeded for site in sites)
    seed = 0
    for site, one in zip(sites, built, strict=False):
        if site.node.traits.seeded or not any_seeded:
            seed = _native.derive_seed(seed, one.seed)
    return seed


def _joined(inputs: Sequence[Traits]) -> Traits:
    sizes = {one.full_batches for one in inputs}
    divisors = [one.rows_divisor for one in inputs if one.rows_divisor]
    return Traits.mixed(inputs).but(
        seeded=any(one.seeded for one in inputs),
        full_batches=sizes.pop() if len(sizes) == 1 else None,
        rows_divisor=math.gcd(*divisors) if len(divisors) == len(inputs) else None,
    )


def _in_step(inputs: Sequence[Traits]) -> Traits:
    lengths = [one.length for one in inputs if not one.endless]
    known = [length for length in lengths if length is not None]
    length = min(known) if known and known == lengths else None
    return _joined(inputs).joined().but(length=length, endless=not lengths)


@frozen()
class Join(Stage):
    saved = ("count",)
    unnamed = 1

    count: int  # of its inputs


@frozen()
class Concatenate(Join):
    kind = "concatenate"
    keeps_places = True

    def traits(self, *inputs: Traits) -> Traits:
        lengths = [one.length for one in inputs if one.length is not None]
        length = sum(lengths) if len(lengths) == len(inputs) else None
        return _joined(inputs).but(length=length, endless=inputs[-1].endless)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage = _native.concatenate_stage(builder.set_up(site), [one.stage for one in inputs])
        return Built(stage, joint_seed(site.inputs, inputs))

    def input_positions(self, position: Any) -> list[Any]:
        return [*[None] * position["current"], position["input"]]

    def take_over(self, position: Any, change: Change) -> None:
        if any(change.grown[: position["current"]]):
            raise past_the_end("concatenate has gone on to the next")


@frozen()
class Zip(Join):
    kind = "zip_streams"
    keeps_places = True

    keys: tuple[str, ...] | None
    may_drop_pairs: bool

    def traits(self, *inputs: Traits) -> Traits:
        own = _in_step(inputs)
        return own.but(length=None) if self.may_drop_pairs else own

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        seed = joint_seed(site.inputs, inputs)
        twins = list(twins_among(site.node.inputs).items()) if builder.rules.checks_twins else []
        setup, options = builder.set_up(site, seed), _native.ZipOptions(self.keys, twins)
        return Built(_native.zip_stage(setup, [one.stage for one in inputs], options), seed)

    def input_positions(self, position: Any) -> list[Any]:
        return [one["input"] for one in position["inputs"]]

    def take_over(self, position: Any, change: Change) -> None:
        if any(change.grown) and position["ended"]:
            raise past_the_end("zip_streams has stopped")


def twins_among(nodes: Sequence[Node]) -> dict[int, int]:
    """For each that does the very same to the same stream as an earlier one, that one's index."""
    twins: dict[int, int] = {}
    for later, node in enumerate(nodes):
        earlier = next((i for i in range(later) if _are_twins(nodes[i], node)), None)
        if earlier is not None:
            twins[later] = earlier
    return twins


def _are_twins(a: Node, b: Node) -> bool:
    if a is b:
        return True
    if type(a.stage) is not type(b.stage) or not 0 < len(a.inputs) == len(b.inputs):
        return False
    try:
        return all(map(_are_twins, a.inputs, b.inputs)) and vars(a.stage) == vars(b.stage)
    except ValueError:  # they hold arrays that are not the same objects
        return False


@frozen()
class Lanes(Join):
    kind = "lanes"
    leaves_free = Freedom.ALL

    def traits(self, *inputs: Traits) -> Traits:
        own = _in_step(inputs)
        size = own.full_batches and own.full_batches * len(inputs)
        return own.but(
            full_batches=size, rows_divisor=size, laned=True, sharded=False, paired=False
        )

    def own(self, share: tuple[int, int]) -> range:
        """The lanes of one rank."""
        number, each = share[0], self.count // share[1]
        return range(number * each, (number + 1) * each)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        first, *others = site.inputs
        for lane in others:
            builder.add_to_rows(first.meters, lane.meters)
        seed = joint_seed(site.inputs, inputs)
        setup, stages = builder.set_up(site, seed), [one.stage for one in inputs]
        start = self.own(site.share).start + site.lanes_passed_over
        is_divided = first.first_source is not None
        return Built(_native.lanes_stage(setup, stages, start, is_divided), seed)

    def input_positions(self, position: Any) -> list[Any]:
        saved = {one["lane"]: one["input"]["input"] for one in position["lanes"]}
        return [saved.get(lane) for lane in range(self.count)]
