"""The nodes that choose, order and group elements."""

from dataclasses import dataclass

from feedline import _native
from feedline._plan.node import Builder, Built, Node, Request, Traits

REMAINDERS = ("keep", "drop", "pad")  # in the order of the core's `Remainder`
_NO_LIMIT = 2**64 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Shuffle(Node):
    size: int

    def _traits(self, *upstream: Traits) -> Traits:
        before = upstream[0]
        return before.but(
            pooled=before.pooled + self.size, repeatable=before.repeatable and before.seeded
        )

    def label(self) -> str:
        return f"shuffle({self.size})"

    def cuts_batches(self) -> bool:
        return self.inputs[0].cuts_batches()

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, request)
        seed = _native.derive_seed(seed, self.size)
        return Built(
            _native.shuffle_stage(builder.set_up(self, request, seed), stage, self.size), seed
        )


@dataclass(frozen=True, eq=False, repr=False)
class Select(Node):
    """Every `step`-th element from the `first` on, and at most `limit` of them."""

    name: str
    first: int = 0
    step: int = 1
    limit: int | None = None

    def _traits(self, *upstream: Traits) -> Traits:
        before = upstream[0]
        length = before.length
        if length is not None:
            length = max(-((self.first - length) // self.step), 0)
        if self.limit is not None and (length is not None or (before.endless and before.certain)):
            length = self.limit if length is None else min(length, self.limit)
        return before.but(
            length=length,
            endless=before.endless and self.limit is None,
            file_names=before.file_names and before.file_names // self.step,
            sharded=before.sharded or self.step > 1,
        )

    def label(self) -> str:
        return self.name

    def cuts_batches(self) -> bool:
        return self.inputs[0].cuts_batches()

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, request)
        limit = _NO_LIMIT if self.limit is None else self.limit
        setup = builder.set_up(self, request)
        return Built(_native.select_stage(setup, stage, self.first, self.step, limit), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Node):
    size: int
    remainder: str
    dynamic_pad: bool
    ragged: tuple[str, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        length = upstream[0].length
        if length is not None:
            length = (length + (0 if self.remainder == "drop" else self.size - 1)) // self.size
        full = None if self.remainder == "keep" else self.size
        return upstream[0].but(length=length, file_names=None, full_batches=full)

    def label(self) -> str:
        return f"batch({self.size}, remainder={self.remainder!r})"

    def cuts_batches(self) -> bool:
        return not self.dynamic_pad  # every rank must pad to the longest row of all

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, Request(request.tolerant))
        stage = _native.batch_stage(
            builder.set_up(self, request, seed),
            stage,
            self.size,
            REMAINDERS.index(self.remainder),
            self.dynamic_pad,
            self.ragged,
            request.share,
        )
        return Built(stage, seed)


@dataclass(frozen=True, eq=False, repr=False)
class SplitBatches(Node):
    index: int
    count: int

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].but(split=True)

    def label(self) -> str:
        return "split_batches"  # a state loads on any rank of any number

    def build(self, builder: Builder, request: Request) -> Built:
        if self.inputs[0].cuts_batches():
            return self.inputs[0].build(builder, request._replace(share=(self.index, self.count)))
        stage, seed = self.inputs[0].build(builder, request)
        step = _native.share_step(self.index, self.count)
        return Built(_native.map_stage(builder.set_up(self, request), stage, step), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Bucket(Node):
    key: str
    boundaries: tuple[int, ...]
    sizes: tuple[int, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped()

    def label(self) -> str:
        return f"bucket_by_length({self.key!r}, {list(self.boundaries)}, {list(self.sizes)})"

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, request)
        setup = builder.set_up(self, request, seed)
        return Built(
            _native.bucket_stage(setup, stage, self.key, self.boundaries, self.sizes), seed
        )


@dataclass(frozen=True, eq=False, repr=False)
class Pack(Node):
    key: str
    length: int

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped()

    def label(self) -> str:
        return f"pack({self.key!r}, {self.length})"

    def build(self, builder: Builder, request: Request) -> Built:
        stage, seed = self.inputs[0].build(builder, request)
        setup = builder.set_up(self, request)
        return Built(_native.pack_stage(setup, stage, self.key, self.length), seed)
