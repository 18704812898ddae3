"""The nodes that elements come from."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._files import Match
from feedline._queues import Queue
from feedline._readers import Reader, TFRecordReader, WholeFileReader
from feedline._record_array import TFRecordArray
from feedline._stream.node import Builder, Built, Node, Request, Traits
from feedline._stream.table import Table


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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rows(Source):
    """The rows of a table, epoch after epoch."""

    table: Table
    num_epochs: int | None
    shuffle: bool

    def _traits(self, *upstream: Traits) -> Traits:
        return (
            super()
            ._traits()
            .but(
                length=self.num_epochs and self.num_epochs * self.table.size,
                endless=self.num_epochs is None,
                repeatable=self.seed is not None or not self.shuffle,
            )
        )

    def _epochs(self) -> str:
        return f"num_epochs={self.num_epochs}, shuffle={self.shuffle}, {self._start()}"

    def label(self) -> str:
        parts = [
            f"records {column._numbers.start}:{column._numbers.stop}:{column._numbers.step}"
            for column in self._record_arrays()
        ]
        arguments = [f"{self.table.size} rows", *parts, self._epochs()]
        return f"slice_input_producer({', '.join(arguments)})"

    def files(self) -> Sequence[Match]:
        return [file for column in self._record_arrays() for file in column._files]

    def _record_arrays(self) -> list[TFRecordArray]:
        return [column for column in self.table.columns if isinstance(column, TFRecordArray)]

    def build(self, builder: Builder, request: Request) -> Built:
        seed = builder.seed(self.seed)
        setup = builder.set_up(self, request, seed)
        stage = _native.slice_stage(
            setup, self.table.to_native(), self.first_epoch, self.num_epochs, self.shuffle
        )
        return Built(stage, _native.derive_seed(seed, self.first_epoch))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FileNames(Rows):
    """A table with a row for each of `matches`."""

    matches: tuple[Match, ...]

    def _traits(self, *upstream: Traits) -> Traits:
        return super()._traits().but(file_names=len(self.matches))

    def label(self) -> str:
        return f"string_input_producer({self._epochs()})"

    def files(self) -> Sequence[Match]:
        return self.matches


def name_column(matches: Sequence[Match]) -> Any:
    return np.array([os.fsencode(match.name) for match in matches], dtype=object)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Generated(Source):
    function: Callable[[], Iterable[Any]]

    def _traits(self, *upstream: Traits) -> Traits:
        return super()._traits().but(live=True)

    def label(self) -> str:
        return f"from_generator({self._start()})"

    def build(self, builder: Builder, request: Request) -> Built:
        def wrapped() -> Iterator[tuple[Any]]:
            for element in self.function():
                yield (element,)

        elements = wrapped()
        seed = _native.derive_seed(builder.seed(self.seed), self.first_epoch)
        advance = builder.keep(lambda: next(elements, ()))
        return Built(_native.generator_stage(builder.set_up(self, request, seed), advance), seed)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dequeued(Source):
    queue: Queue

    def _traits(self, *upstream: Traits) -> Traits:
        return super()._traits().but(live=True)

    def label(self) -> str:
        return f"from_queue({self._start()})"

    def build(self, builder: Builder, request: Request) -> Built:
        seed = _native.derive_seed(builder.seed(self.seed), self.first_epoch)
        return Built(_native.queue_stage(builder.set_up(self, request, seed), self.queue), seed)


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

    def build(self, builder: Builder, request: Request) -> Built:
        names, seed = self.inputs[0].build(builder, request)
        stage = _native.read_stage(
            builder.set_up(self, request),
            names,
            self.reader._format,
            self.cycle_length,
            self.with_origin,
            not self.inputs[0].traits.live,
        )
        return Built(stage, seed)


@dataclass(frozen=True, eq=False, repr=False)
class Mix(Node):
    weights: tuple[float, ...]
    seed: int | None
    stop: str
    first_epoch: int = 0

    def _traits(self, *upstream: Traits) -> Traits:
        drawn = [one for one, weight in zip(upstream, self.weights, strict=True) if weight > 0]
        lengths = [one.length for one in drawn if one.length is not None]
        seeded = self.seed is not None or any(one.seeded for one in upstream)
        return Traits(
            length=sum(lengths) if self.stop == "all" and len(lengths) == len(drawn) else None,
            endless=(any if self.stop == "all" else all)(one.endless for one in drawn),
            certain=all(one.certain for one in drawn),
            pooled=sum(one.pooled for one in drawn),
            seeded=seeded,
            all_seeded=all(one.all_seeded for one in drawn),
            same_values=all(one.same_values for one in drawn),
            repeatable=seeded and all(one.repeatable for one in drawn),
            live=any(one.live for one in drawn),
            sharded=any(one.sharded for one in drawn),
        )

    def label(self) -> str:
        return f"mix(weights={list(self.weights)}, seed={self.seed}, stop={self.stop!r})"

    def from_epoch(self, epoch: int) -> Node:
        inputs = tuple(node.from_epoch(epoch) for node in self.inputs)
        return dataclasses.replace(self, inputs=inputs, first_epoch=epoch)

    def build(self, builder: Builder, request: Request) -> Built:
        built = [node.build(builder, request) for node in self.inputs]
        if self.seed is None and self.traits.seeded:
            seed = 0
            for node, one in zip(self.inputs, built, strict=True):
                seed = _native.derive_seed(seed, one.seed) if node.traits.seeded else seed
        else:
            seed = _native.derive_seed(builder.seed(self.seed), self.first_epoch)
        stages = [one.stage for one in built]
        setup = builder.set_up(self, request, seed)
        return Built(_native.mix_stage(setup, stages, self.weights, self.stop == "first"), seed)
