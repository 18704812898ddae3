"""The stages that group elements."""

import math
import sys
from collections.abc import Mapping
from typing import ClassVar

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.changes import Freedom
from feedline._plan.padding import PadValue, native_pad_values
from feedline._plan.site import Site
from feedline._plan.stage import Built, Stage, ValueStage
from feedline._plan.stages.steps import OneStep, Steps
from feedline._plan.traits import Traits

REMAINDERS = ("keep", "drop", "pad")
TOO_LONG = tuple(_native.TooLong.__members__)


@frozen()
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
    pad_side: str = "right"
    lists_rows: bool = False  # for a `Collate`

    def form_of_input(self, own: _native.Form) -> _native.Form:
        return _native.Form.as_given if self.lists_rows else _native.Form.arrays

    def traits(self, *inputs: Traits) -> Traits:
        length = inputs[0].length
        if length is not None:
            length = (length + (0 if self.remainder == "drop" else self.size - 1)) // self.size
        full = None if self.remainder == "keep" else self.size
        batches = inputs[0].joined().but(file_names=None, paired=False, collated=False)
        return batches.but(length=length, batched=True, full_batches=full, rows_divisor=full)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        options = _native.BatchOptions(
            self.size,
            _remainder(self.remainder, builder),
            native_pad_values(self.pad_value) if self.dynamic_pad else None,
            self.ragged,
            *site.share,
            _native.PadSide[self.pad_side],
            self.lists_rows,
        )
        # Ranks must draw apart even where their shares are all padding.
        is_salted = site.share.among > 1 and builder.rules.salts_shares
        own_seed = _native.derive_seed(seed, site.share.number) if is_salted else seed
        return Built(_native.batch_stage(builder.set_up(site, own_seed), stage, options), seed)


@frozen()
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


@frozen()
class Bucket(ValueStage):
    kind = "bucket_by_length"
    saved = ("key", "boundaries", "sizes", "remainder", "max_total", "multiple_of")
    unnamed = 1

    key: str
    boundaries: tuple[float, ...]
    sizes: tuple[int, ...]  # empty where `max_total` alone bounds a batch
    pad_value: PadValue
    pad_to_boundary: bool
    remainder: str = "keep"
    pad_side: str = "right"
    max_total: float | None = None
    multiple_of: int = 1
    lists_rows: bool = False  # for a `Collate`

    def form_of_input(self, own: _native.Form) -> _native.Form:
        return _native.Form.as_given if self.lists_rows else _native.Form.arrays

    def traits(self, *inputs: Traits) -> Traits:
        batches = inputs[0].regrouped().joined().but(batched=True)
        if self.remainder == "keep":
            return batches
        if self.max_total is not None:
            return batches.but(rows_divisor=self.multiple_of)
        full = self.sizes[0] if len(set(self.sizes)) == 1 else None
        return batches.but(full_batches=full, rows_divisor=math.gcd(*self.sizes))

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        late_steps = []
        for late in site.late:
            assert isinstance(late.stage, Steps)
            late_steps += late.stage.steps(late, builder) + builder.added_steps(late)
        options = _native.BucketOptions(
            self.key,
            self.boundaries,
            self.sizes or [sys.maxsize] * (len(self.boundaries) + 1),
            _remainder(self.remainder, builder),
            native_pad_values(self.pad_value),
            self.pad_to_boundary,
            late_steps,
            _native.PadSide[self.pad_side],
            self.max_total,
            self.multiple_of,
            self.lists_rows,
            *site.share,
        )
        return Built(_native.bucket_stage(builder.set_up(site, seed), stage, options), seed)


@frozen()
class Pack(ValueStage):
    kind = "pack"
    saved = ("keys", "length", "whole", "overlap", "too_long")
    unnamed = 2

    keys: tuple[str, ...]
    length: int
    pad_value: PadValue
    whole: bool = False
    overlap: int = 0
    too_long: str = "split"

    def form_of_input(self, own: _native.Form) -> _native.Form:
        return _native.Form.arrays

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].regrouped().joined()

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        padding = native_pad_values(self.pad_value)
        too_long = _native.TooLong[self.too_long]
        options = _native.PackOptions(self.keys, self.length, padding, self.overlap, too_long)
        make_stage = _native.pack_whole_stage if self.whole else _native.pack_stage
        return Built(make_stage(builder.set_up(site), stage, options), seed)


def _remainder(name: str, builder: Builder) -> _native.Remainder:
    is_lenient = name == "pad" and not builder.rules.marks_padding
    return _native.Remainder.pad_any if is_lenient else _native.Remainder[name]
