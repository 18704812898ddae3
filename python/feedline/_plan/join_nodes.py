"""The nodes with several inputs."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits

Weights = tuple[float, ...]
_FOR_EVER = 2**64 - 1


def _joint_seed(nodes: Sequence[Node], built: Sequence[Built]) -> int:
    """Derived from the inputs that have seeds, or from all if none has."""
    any_seeded = any(node.traits.seeded for node in nodes)
    seed = 0
    for node, one in zip(nodes, built, strict=False):
        if node.traits.seeded or not any_seeded:
            seed = _native.derive_seed(seed, one.seed)
    return seed


def _joined(upstream: Sequence[Traits]) -> Traits:
    return Traits.mixed(upstream).but(seeded=any(one.seeded for one in upstream))


def _common_batch_size(upstream: Sequence[Traits]) -> int | None:
    sizes = {one.full_batches for one in upstream}
    return sizes.pop() if len(sizes) == 1 else None


def _in_step(upstream: Sequence[Traits]) -> Traits:
    """Of a node that takes an element of each input at a time."""
    lengths = [one.length for one in upstream if not one.endless]
    known = [length for length in lengths if length is not None]
    length = min(known) if known and known == lengths else None
    return _joined(upstream).joined().but(length=length, endless=not lengths)


@dataclass(frozen=True, eq=False, repr=False)
class Mix(Node):
    kind = "mix"

    weights: Weights
    seed: int | None
    stop: str
    later: tuple[tuple[int, Weights], ...] = ()  # the weights from each of some draws on
    first_epoch: int = 0
    joins_epochs: bool = False  # see `passes.join_epochs_of_names`
    salt: int = 0  # see `passes.salt_lanes`
    seeded_by: int | None = None  # how many inputs it had, if more were added during the run

    def phases(self) -> list[tuple[int, Weights]]:
        """Each set of weights, with the draw at which it ends."""
        ends = [*(start for start, _ in self.later), _FOR_EVER]
        return list(zip(ends, [self.weights, *(weights for _, weights in self.later)], strict=True))

    def is_drawn(self, index: int) -> bool:
        return any(weights[index] > 0 for _, weights in self.phases())

    def _traits(self, *upstream: Traits) -> Traits:
        drawn = [one for i, one in enumerate(upstream) if self.is_drawn(i)]
        last_weights = self.phases()[-1][1]
        lasting = [one for one, weight in zip(upstream, last_weights, strict=True) if weight > 0]
        lengths = [one.length for one in lasting if one.length is not None]
        seeded = self.seed is not None or any(one.seeded for one in upstream[: self.seeded_by])
        mixed = Traits.mixed(drawn)
        takes_all = self.stop == "all"
        return (mixed.varying() if self.later else mixed).but(
            length=sum(lengths) if takes_all and len(lengths) == len(drawn) else None,
            endless=any(one.endless for one in lasting)
            if takes_all
            else all(one.endless for one in drawn),
            seeded=seeded,
            repeatable=seeded and mixed.repeatable,
        )

    def identity(self) -> str:
        schedule = {start: list(weights) for start, weights in ((0, self.weights), *self.later)}
        weights = schedule if self.later else schedule[0]
        return f"mix(weights={weights}, seed={self.seed}, stop={self.stop!r})"

    def draws_seed(self) -> bool:
        return not self.traits.seeded

    def input_positions(self, position: Any) -> list[Any]:
        saved = [one["input"] for one in position["inputs"]]
        return saved + [None] * (len(self.inputs) - len(saved))

    def from_epoch(self, epoch: int) -> Node:
        inputs = tuple(node.from_epoch(epoch) for node in self.inputs)
        return dataclasses.replace(self, inputs=inputs, first_epoch=epoch)

    def build(self, builder: Builder) -> Built:
        built = [node.build(builder) for node in self.inputs]
        if self.seed is None and self.traits.seeded:
            seed = _joint_seed(self.inputs[: self.seeded_by], built)
        else:
            seed = _native.derive_seed(builder.seed(self.seed), self.first_epoch)
        seed = _native.derive_seed(seed, self.salt) if self.salt else seed
        phases = [_native.MixPhase(*phase) for phase in self.phases()]
        options = _native.MixOptions(phases, self.stop == "first", self.joins_epochs)
        stages = [one.stage for one in built]
        return Built(_native.mix_stage(self.set_up(builder, seed), stages, options), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Concatenate(Node):
    kind = "concatenate"

    def _traits(self, *upstream: Traits) -> Traits:
        lengths = [one.length for one in upstream if one.length is not None]
        return _joined(upstream).but(
            length=sum(lengths) if len(lengths) == len(upstream) else None,
            endless=upstream[-1].endless,
            full_batches=_common_batch_size(upstream),
        )

    def identity(self) -> str:
        return f"concatenate({len(self.inputs)})"

    def input_positions(self, position: Any) -> list[Any]:
        current = position["current"]
        return [position["input"] if i == current else None for i in range(len(self.inputs))]

    def build(self, builder: Builder) -> Built:
        built = [node.build(builder) for node in self.inputs]
        stage = _native.concatenate_stage(self.set_up(builder), [one.stage for one in built])
        return Built(stage, _joint_seed(self.inputs, built))


@dataclass(frozen=True, eq=False, repr=False)
class Zip(Node):
    kind = "zip_streams"

    keys: tuple[str, ...] | None

    def _traits(self, *upstream: Traits) -> Traits:
        return _in_step(upstream).but(full_batches=_common_batch_size(upstream))

    def identity(self) -> str:
        return f"zip_streams({len(self.inputs)})"

    def input_positions(self, position: Any) -> list[Any]:
        return [one["input"] for one in position["inputs"]]

    def build(self, builder: Builder) -> Built:
        built = [node.build(builder) for node in self.inputs]
        seed = _joint_seed(self.inputs, built)
        stages = [one.stage for one in built]
        return Built(_native.zip_stage(self.set_up(builder, seed), stages, self.keys), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Lanes(Node):
    kind = "lanes"

    own: range | None = None  # if they are divided; see `passes.cut_batches_early`

    def _traits(self, *upstream: Traits) -> Traits:
        size = _common_batch_size(upstream)
        return _in_step(upstream).but(
            full_batches=size and size * len(upstream), laned=True, sharded=False, paired=False
        )

    def identity(self) -> str:
        return f"lanes({len(self.inputs)})"

    def input_positions(self, position: Any) -> list[Any]:
        saved = {one["lane"]: one["input"]["input"] for one in position["lanes"]}
        return [saved.get(lane) for lane in range(len(self.inputs))]

    def build(self, builder: Builder) -> Built:
        lanes = self.own or range(len(self.inputs))
        built, rows = [], []
        for lane in lanes:
            start = len(builder.labels)
            with builder.in_divided_lane(lane) if self.own else contextlib.nullcontext():
                built.append(self.inputs[lane].build(builder))
            rows.append(range(start, len(builder.labels)))
        for own in rows[1:]:
            builder.add_to_rows(rows[0], own)
        seed = _joint_seed(self.inputs[lanes.start : lanes.stop], built)
        stages = [one.stage for one in built]
        setup = self.set_up(builder, seed)
        return Built(_native.lanes_stage(setup, stages, lanes.start, bool(self.own)), seed)
