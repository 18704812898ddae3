"""What all sources share, and the node that reads files."""

import dataclasses
from dataclasses import dataclass

from feedline import _native
from feedline._plan.node import Builder, Built, Node, Request, Traits
from feedline._records.readers import Reader, TFRecordReader, WholeFileReader


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Source(Node):
    inputs: tuple[Node, ...] = ()
    seed: int | None
    first_epoch: int = 0

    def from_epoch(self, epoch: int) -> Node:
        return dataclasses.replace(self, first_epoch=epoch)

    def _traits(self, *upstream: Traits) -> Traits:
        return Traits(seeded=self.seed is not None, all_seeded=self.seed is not None)

    def _start(self) -> str:
        return f"seed={self.seed}" + (
            f", from_epoch={self.first_epoch}" if self.first_epoch else ""
        )


@dataclass(frozen=True, eq=False, repr=False)
class Read(Node):
    reader: Reader
    cycle_length: int
    with_origin: bool = False
    length: int | None = None  # where metadata tells

    def _traits(self, *upstream: Traits) -> Traits:
        if isinstance(self.reader, WholeFileReader):
            return upstream[0].but(file_names=None)
        return upstream[0].by_values().but(length=self.length, file_names=None, full_batches=None)

    def label(self) -> str:
        # A TFRecord file has the same records however it was opened.
        reader = "TFRecordReader" if isinstance(self.reader, TFRecordReader) else repr(self.reader)
        return f"read({reader}, cycle_length={self.cycle_length})"

    def record_format(self) -> _native.RecordFormat:
        return self.reader._format

    def build(self, builder: Builder, request: Request) -> Built:
        names, seed = self.inputs[0].build(builder, request)
        stage = _native.read_stage(
            builder.set_up(self, request),
            names,
            self.record_format(),
            self.cycle_length,
            self.with_origin,
            not self.inputs[0].traits.live,
        )
        return Built(stage, seed)
