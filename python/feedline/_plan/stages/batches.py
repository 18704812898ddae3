"""The stages that group elements."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.changes import Freedom
from feedline._plan.padding import PadValue, native_pad_values
from feedline._plan.site import Site
from feedline._plan.stage import Built, Stage, ValueStage
from feedline._plan.stages.steps import OneStep, Steps
from feedline._plan.traits import Traits

REMAINDERS = tuple(_native.Remainder.__members__)


@dataclass(frozen=True, eq=False)
class Batch(Stage):
    kind = "batch"
    saved = ("size", "remainder")
    unnamed = 1
    leaves_free = Freedom.USUAL | Freedom.GROUPING
    may_change: ClassVar[Mapping[str, Freedom]] = dict.fromkeys(saved, Freedom.GROUPING)

    size: int
    remainder: str
    dynamic_pad: bool
    ragged: tuple[str, ...]
    pad_value: PadValue

    def traits(self, *inputs: Traits) -> Traits:
        length = inputs[0].length
        if length is not None:
            length = (length + (0 if self.remainder == "drop" else self.size - 1)) // self.size
        full = None if self.remainder == "keep" else self.size
        batches = inputs[0].joined().but(file_names=None, paired=False)
        return batches.but(length=length, batched=True, full_batches=full)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        options = _native.BatchOptions(
            self.size,
            _native.Remainder[self.remainder],
            native_pad_values(self.pad_value) if self.dynamic_pad else None,
            self.ragged,
            *site.share,
        )
        # Ranks must draw apart even where their shares are all padding.
        is_salted = site.share.among > 1 and builder.rules.salts_shares
        own_seed = _native.derive_seed(seed, site.share.number) if is_salted else seed
        return Built(_native.batch_stage(builder.set_up(site, own_seed), stage, options), seed)


@dataclass(frozen=True, eq=False)
class SplitBatches(OneStep):
    """A state leaves its arguments out, and so loads on any rank of any number."""

    kind = "split_batches"
    may_be_added = may_be_removed = None

    index: int
    count: int

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].but(split=True)

    def step(self, builder: Builder) -> _native.Step:
        is_salted = self.count > 1 and builder.rules.salts_shares
        return _native.share_step(self.index, self.count, is_salted)


@dataclass(frozen=True, eq=False)
class Bucket(ValueStage):
    kind = "bucket_by_length"
    saved = ("key", "boundaries", "sizes", "remainder")
    unnamed = 1

    key: str
    boundaries: tuple[int, ...]
    sizes: tuple[int, ...]
    pad_value: PadValue
    pad_to_boundary: bool
    remainder: str = "keep"

    def traits(self, *inputs: Traits) -> Traits:
        is_fixed = self.remainder != "keep" and len(set(self.sizes)) == 1
        batches = inputs[0].regrouped().joined()
        return batches.but(batched=True, full_batches=self.sizes[0] if is_fixed else None)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        late_steps = []
        for late in site.late:
            assert isinstance(late.stage, Steps)
            late_steps += late.stage.steps(late, builder) + builder.added_steps(late)
        options = _native.BucketOptions(
            self.key,
            self.boundaries,
            self.sizes,
            _native.Remainder[self.remainder],
            native_pad_values(self.pad_value),
            self.pad_to_boundary,
            late_steps,
        )
        return Built(_native.bucket_stage(builder.set_up(site, seed), stage, options), seed)


@dataclass(frozen=True, eq=False)
class Pack(ValueStage):
    kind = "pack"
    saved = ("keys", "length", "whole", "overlap")
    unnamed = 2

    keys: tuple[str, ...]
    length: int
    pad_value: PadValue
    whole: bool = False
    overlap: int = 0

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].regrouped().joined()

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        padding = native_pad_values(self.pad_value)
        options = _native.PackOptions(self.keys, self.length, padding, self.overlap)
        make_stage = _native.pack_whole_stage if self.whole else _native.pack_stage
        return Built(make_stage(builder.set_up(site), stage, options), seed)
