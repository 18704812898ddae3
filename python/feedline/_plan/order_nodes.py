"""The nodes that choose and order elements."""

from dataclasses import dataclass

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits

_NO_LIMIT = 2**64 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Shuffle(Node):
    kind = "shuffle"
    state_path = ("input",)

    size: int
    keyed: bool = True

    def _traits(self, *upstream: Traits) -> Traits:
        before = upstream[0]
        return before.but(
            period=None,
            reshuffled=True,
            pooled=before.pooled + self.size,
            repeatable=before.repeatable and before.seeded,
        )

    def identity(self) -> str:
        return f"shuffle({self.size})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        seed = _native.derive_seed(seed, self.size)
        return Built(
            _native.shuffle_stage(self.set_up(builder, seed), stage, self.size, self.keyed), seed
        )


@dataclass(frozen=True, eq=False, repr=False)
class Select(Node):
    """Every `step`-th element from the `first` on, and at most `limit` of them."""

    kind = "take"
    state_path = ("input",)

    name: str
    first: int = 0
    step: int = 1
    limit: int | None = None

    def _traits(self, *upstream: Traits) -> Traits:
        before = upstream[0]
        length = before.length
        if length is not None:
            length = max(-((self.first - length) // self.step), 0)
        if self.limit is not None and (length is not None or before.endless):
            length = self.limit if length is None else min(length, self.limit)
        if self.step > 1:  # a shard gets the same in each epoch only if its turns fall alike
            even = before.period is not None and before.period % self.step == 0
            before = (
                before.but(period=(before.period or 0) // self.step) if even else before.varying()
            )
        return before.but(
            length=length,
            repeating_sources=before.repeating_sources if self.limit is None else 0,
            endless=before.endless and self.limit is None,
            file_names=before.file_names and before.file_names // self.step,
            sharded=before.sharded or self.step > 1,
        )

    def identity(self) -> str:
        return self.name

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        limit = _NO_LIMIT if self.limit is None else self.limit
        setup = self.set_up(builder)
        return Built(_native.select_stage(setup, stage, self.first, self.step, limit), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Part(Node):
    """The elements whose origins hash to a number from `low` up to `high`."""

    kind = "split"

    seed: int
    low: float
    high: float

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].but(length=None, period=None, file_names=None)

    def identity(self) -> str:
        return f"split({self.low} to {self.high}, seed={self.seed})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder)
        return Built(_native.split_stage(setup, stage, self.seed, self.low, self.high), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Salted(Node):
    """Gives elements other draws. Only `passes` make one."""

    kind = "salt"

    salt: int
    salts_seed: bool = False  # and so the pools and mixes downstream

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        stage = _native.salt_stage(builder.set_up_hidden(self.salt), stage)
        return Built(stage, _native.derive_seed(seed, self.salt) if self.salts_seed else seed)
