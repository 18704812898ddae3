"""What all sources share, and the node that reads files."""

import abc
import dataclasses
from dataclasses import dataclass

from feedline import _native
from feedline._plan.builder import Builder, Role
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits
from feedline._records.readers import Reader, TFRecordReader, WholeFileReader


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Source(Node):
    inputs: tuple[Node, ...] = ()
    seed: int | None
    first_epoch: int = 0

    def from_epoch(self, epoch: int) -> Node:
        return dataclasses.replace(self, first_epoch=epoch)

    def draws_seed(self) -> bool:
        return self.seed is None

    def _traits(self, *upstream: Traits) -> Traits:
        return Traits(seeded=self.seed is not None, all_seeded=self.seed is not None)

    def _start(self) -> str:
        return f"seed={self.seed}" + (
            f", from_epoch={self.first_epoch}" if self.first_epoch else ""
        )


class Reading(Node):
    """Reads the named files in some format. A subclass has the attributes as its fields."""

    kind = "read"
    role = Role.READER
    state_path = ("input",)

    cycle_length: int
    with_origin: bool = False
    length: int | None = None  # where metadata tells

    @abc.abstractmethod
    def record_format(self) -> _native.RecordFormat: ...

    def _traits(self, *upstream: Traits) -> Traits:
        # Its records count as one source, whatever their names came from.
        repeating = min(upstream[0].repeating_sources, 1)
        return (
            upstream[0]
            .regrouped()
            .but(length=self.length, repeating_sources=repeating, has_origins=True)
        )

    def build(self, builder: Builder) -> Built:
        names, seed = self.inputs[0].build(builder)
        upstream = self.inputs[0].traits
        options = _native.ReadOptions(
            _native.format_in_store(self.record_format(), self.inputs[0].storage_of_names),
            self.cycle_length,
            self.with_origin,
            not upstream.live,
            upstream.file_names or self.cycle_length,
        )
        return Built(_native.read_stage(self.set_up(builder), names, options), seed)


@dataclass(frozen=True, eq=False, repr=False)
class Read(Reading):
    reader: Reader
    cycle_length: int
    with_origin: bool = False
    length: int | None = None

    def _traits(self, *upstream: Traits) -> Traits:
        records = super()._traits(*upstream)
        if not isinstance(self.reader, WholeFileReader):
            return records
        names = upstream[0]  # each of which gives one record, whatever its value
        return records.but(length=names.length, period=names.period, repeatable=names.repeatable)

    def identity(self) -> str:
        # A TFRecord file has the same records however it was opened.
        reader = "TFRecordReader" if isinstance(self.reader, TFRecordReader) else repr(self.reader)
        return f"read({reader}, cycle_length={self.cycle_length})"

    def record_format(self) -> _native.RecordFormat:
        return self.reader._format
