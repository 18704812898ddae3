"""The node that draws from several inputs by weight."""

import dataclasses
from dataclasses import dataclass

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits


@dataclass(frozen=True, eq=False, repr=False)
class Mix(Node):
    kind = "mix"

    weights: tuple[float, ...]
    seed: int | None
    stop: str
    first_epoch: int = 0
    joins_epochs: bool = False  # see `passes.join_epochs_of_names`

    def _traits(self, *upstream: Traits) -> Traits:
        drawn = [one for one, weight in zip(upstream, self.weights, strict=True) if weight > 0]
        lengths = [one.length for one in drawn if one.length is not None]
        seeded = self.seed is not None or any(one.seeded for one in upstream)
        mixed = Traits.mixed(drawn)
        return mixed.but(
            length=sum(lengths) if self.stop == "all" and len(lengths) == len(drawn) else None,
            endless=(any if self.stop == "all" else all)(one.endless for one in drawn),
            seeded=seeded,
            repeatable=seeded and mixed.repeatable,
        )

    def identity(self) -> str:
        return f"mix(weights={list(self.weights)}, seed={self.seed}, stop={self.stop!r})"

    def from_epoch(self, epoch: int) -> Node:
        inputs = tuple(node.from_epoch(epoch) for node in self.inputs)
        return dataclasses.replace(self, inputs=inputs, first_epoch=epoch)

    def build(self, builder: Builder) -> Built:
        built = [node.build(builder) for node in self.inputs]
        if self.seed is None and self.traits.seeded:
            seed = 0
            for node, one in zip(self.inputs, built, strict=True):
                seed = _native.derive_seed(seed, one.seed) if node.traits.seeded else seed
        else:
            seed = _native.derive_seed(builder.seed(self.seed), self.first_epoch)
        stages = [one.stage for one in built]
        setup = self.set_up(builder, seed)
        options = _native.MixOptions(self.weights, self.stop == "first", self.joins_epochs)
        return Built(_native.mix_stage(setup, stages, options), seed)
