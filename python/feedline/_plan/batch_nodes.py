"""The nodes that group elements."""

from dataclasses import dataclass

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.node import EVALUATED, Built, Node
from feedline._plan.padding import PadValue, native_pad_values
from feedline._plan.step_nodes import OneToOne, StepNode
from feedline._plan.traits import Traits

REMAINDERS = tuple(_native.Remainder.__members__)


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Node):
    kind = "batch"

    size: int
    remainder: str
    dynamic_pad: bool
    ragged: tuple[str, ...]
    pad_value: PadValue = 0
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
            .but(length=length, file_names=None, batched=True, full_batches=full, paired=False)
        )

    def identity(self) -> str:
        return f"batch({self.size}, remainder={self.remainder!r})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        index, count = self.share
        options = _native.BatchOptions(
            self.size,
            _native.Remainder[self.remainder],
            native_pad_values(self.pad_value) if self.dynamic_pad else None,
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
        return upstream[0].but(split=True, own_state=upstream[0].laned)

    def step(self, builder: Builder) -> _native.Step:
        return _native.share_step(self.index, self.count, self.draws_apart and self.count > 1)


@dataclass(frozen=True, eq=False, repr=False)
class Bucket(Node):
    kind = "bucket_by_length"
    state_path = EVALUATED

    key: str
    boundaries: tuple[int, ...]
    sizes: tuple[int, ...]
    pad_value: PadValue = 0
    pad_to_boundary: bool = False
    remainder: str = "keep"
    late: tuple[StepNode, ...] = ()  # see `passes.put_off_past_buckets`

    def _traits(self, *upstream: Traits) -> Traits:
        is_fixed = self.remainder != "keep" and len(set(self.sizes)) == 1
        batches = upstream[0].regrouped().joined()
        return batches.but(batched=True, full_batches=self.sizes[0] if is_fixed else None)

    def identity(self) -> str:
        arguments = f"{self.key!r}, {list(self.boundaries)}, {list(self.sizes)}"
        remainder = "" if self.remainder == "keep" else f", remainder={self.remainder!r}"
        return f"bucket_by_length({arguments}{remainder})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        options = _native.BucketOptions(
            self.key,
            self.boundaries,
            self.sizes,
            _native.Remainder[self.remainder],
            native_pad_values(self.pad_value),
            self.pad_to_boundary,
            [step for node in self.late for step in node.steps(builder)],
        )
        return Built(_native.bucket_stage(self.set_up(builder, seed), stage, options), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Pack(Node):
    kind = "pack"
    state_path = EVALUATED

    key: str
    length: int
    further_keys: tuple[str, ...] = ()
    whole: bool = False
    pad_value: PadValue = 0
    overlap: int = 0

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].regrouped().joined()

    def identity(self) -> str:
        keys = [self.key, *self.further_keys] if self.further_keys else self.key
        how = ", whole=True" if self.whole else f", overlap={self.overlap}" if self.overlap else ""
        return f"pack({keys!r}, {self.length}{how})"

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        padding = native_pad_values(self.pad_value)
        options = _native.PackOptions(
            (self.key, *self.further_keys), self.length, padding, self.overlap
        )
        make_stage = _native.pack_whole_stage if self.whole else _native.pack_stage
        return Built(make_stage(self.set_up(builder), stage, options), seed)
