"""Streams of the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._io.files import Match
from feedline._plan.builder import Builder
from feedline._plan.node import Built
from feedline._plan.source_nodes import Source
from feedline._plan.traits import Traits
from feedline._sources.row_set import RowSet
from feedline._sources.table import Table
from feedline._stream import Stream


def slice_input_producer(
    data: Any, *, num_epochs: int | None = None, shuffle: bool = True, seed: int | None = None
) -> Stream:
    """The rows of equally long columns, by default for ever and in a new order each epoch.

    Args:
        data: An array, a list, a `Ragged` or a row set; or dicts and tuples of these, which
            the elements are nested like. Arrays of numbers are not copied.
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    return Stream(Rows(table=Table.of(data), **epochs))


def epoch_options(num_epochs: int | None, shuffle: bool, seed: int | None) -> dict[str, Any]:
    return {
        "num_epochs": check.optional_integer("num_epochs", num_epochs, 1),
        "shuffle": bool(shuffle),
        "seed": check.optional_seed(seed),
    }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rows(Source):
    """The rows of a table, epoch after epoch."""

    kind = "slice_input_producer"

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
                period=None if self.shuffle else self.table.size,
                repeating_sources=int(self.num_epochs is None),
                repeatable=self.seed is not None or not self.shuffle,
            )
        )

    def _epochs(self) -> str:
        return f"num_epochs={self.num_epochs}, shuffle={self.shuffle}, {self._start()}"

    def identity(self) -> str:
        parts = [column._identity() for column in self._row_sets()]
        arguments = [f"{self.table.size} rows", *parts, self._epochs()]
        return f"slice_input_producer({', '.join(arguments)})"

    def files(self) -> Sequence[Match]:
        return [file for column in self._row_sets() for file in column._files]

    def _row_sets(self) -> list[RowSet[Any]]:
        return [column for column in self.table.columns if isinstance(column, RowSet)]

    def build(self, builder: Builder) -> Built:
        seed = builder.seed(self.seed)
        setup = self.set_up(builder, seed)
        epochs = _native.Epochs(self.first_epoch, self.num_epochs, self.shuffle)
        stage = _native.rows_stage(setup, self.table.to_native(), epochs, self.salt)
        return Built(stage, _native.derive_seed(seed, self.first_epoch))
