"""The nodes that choose, order and group elements."""

from dataclasses import dataclass

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits
from feedline._plan.value_nodes import OneToOne

REMAINDERS = tuple(_native.Remainder.__members__)
_NO_LIMIT = 2**64 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Shuffle(Node):
    kind = "shuffle"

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

    kind = "select"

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
class Batch(Node):
    kind = "batch"

    size: int
    remainder: str
    dynamic_pad: bool
    ragged: tuple[str, ...]
    share: tuple[int, int] = (0, 1)  # of each batch's rows; see `passes.cut_batches_early`
    draws_apart: bool = True  # on each rank, even where a share is all padding

    def _traits(self, *upstream: Traits) -> Traits:
        length = upstream[0].length
        if length is not None:
            length = (length + (0 if self.remainder == "drop" else self.size - 1)) // self.size
        full = None if self.remainder == "keep" else self.size
        return (
            upstream[0]
            .joined()
            .but(length=length, file_names=None, batched=True, full_batches=full)
        )

    def identity(self) -> str:
        return f"batch({self.size}, remainder={self.remainder!r})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        index, count = self.share
        options = _native.BatchOptions(
            self.size,
            _native.Remainder[self.remainder],
            self.dynamic_pad,
            self.ragged,
            index,
            count,
        )
        own_seed = _native.derive_seed(seed, index) if self.draws_apart and count > 1 else seed
        stage = _native.batch_stage(self.set_up(builder, own_seed), stage, options)
        return Built(stage, seed)


@dataclass(frozen=True, eq=False, repr=False)
class SplitBatches(OneToOne):
    """Its identity leaves the rank out, so that a state loads on any rank of any number."""

    kind = "split_batches"

    index: int
    count: int
    draws_apart: bool = True

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].but(split=True)

    def step(self, builder: Builder) -> _native.Step:
        return _native.share_step(self.index, self.count, self.draws_apart and self.count > 1)


@dataclass(frozen=True, eq=False, repr=False)
class Bucket(Node):
    kind = "bucket_by_length"

    key: str
    boundaries: tuple[int, ...]
    sizes: tuple[int, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped().joined().but(batched=True)

    def identity(self) -> str:
        return f"bucket_by_length({self.key!r}, {list(self.boundaries)}, {list(self.sizes)})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder, seed)
        return Built(
            _native.bucket_stage(setup, stage, self.key, self.boundaries, self.sizes), seed
        )


@dataclass(frozen=True, eq=False, repr=False)
class Pack(Node):
    kind = "pack"

    key: str
    length: int

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped().joined()

    def identity(self) -> str:
        return f"pack({self.key!r}, {self.length})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        setup = self.set_up(builder)
        return Built(_native.pack_stage(setup, stage, self.key, self.length), seed)
