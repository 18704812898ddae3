"""Streams of the rows of a table."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline import _native
from feedline._base import arguments as check
from feedline._base.digest import hex_digest
from feedline._io.files import Match, with_markers
from feedline._plan.builder import Builder, MeterLabel, Role
from feedline._plan.callables import name_of, process_step
from feedline._plan.node import Built, Node
from feedline._plan.source_nodes import Source
from feedline._plan.traits import Traits
from feedline._sources.datasets import table_of
from feedline._sources.row_set import LeftOut, RowSet
from feedline._sources.table import Table
from feedline._stream import Stream

_MOST_REPEATS = 2**16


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


def from_rows(
    rows: Any,
    *,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    weights: ArrayLike | None = None,
    repeats: int = 1,
) -> Stream:
    """The rows of anything that can be read by number, by default once and in order.

    Args:
        rows: A dict or tuple of columns, a row set, an Arrow table, an array, or any object with
            `__len__` and `__getitem__`. Such an object is called on the workers, like a callable.
        shuffle: Takes all the rows in a new order each epoch.
        weights: One for each row. An epoch is then `len(rows)` draws with replacement.
        repeats: Each pair of rows comes that many times running, with other draws each time.
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    table = table_of(rows)
    shares = None if weights is None else _checked_weights(weights, table.size)
    times = check.integer("repeats", repeats, 1, _MOST_REPEATS)
    return Stream(FromRows(table=table, weights=shares, repeats=times, **epochs))


def _checked_weights(weights: ArrayLike, size: int) -> NDArray[np.float64]:
    shares = np.array(weights, np.float64, order="C")
    if shares.shape != (size,):
        raise ValueError(
            f"weights must have a number for each of {size} rows, got shape {shares.shape}"
        )
    if size and not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ValueError("weights must be 0 or more, with a finite sum above 0")
    return shares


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
    counts_markers: bool = False  # among its files

    def _traits(self, *upstream: Traits) -> Traits:
        return (
            super()
            ._traits()
            .but(
                length=self.num_epochs and self.num_epochs * self.table.size,
                endless=self.num_epochs is None,
                reshuffled=self.shuffle,
                has_origins=True,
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
        return f"{self.kind}({', '.join(arguments)})"

    def files(self) -> Sequence[Match]:
        files = [file for column in self._row_sets() for file in column._files]
        return with_markers(files) if self.counts_markers else files

    def with_markers(self) -> Node:
        return dataclasses.replace(self, counts_markers=True)

    def runs_python(self) -> bool:
        left_out: LeftOut = {}
        for column in self._row_sets():
            column._without_python("", left_out)
        return bool(left_out)

    def _row_sets(self) -> list[RowSet[Any]]:
        return [column for column in self.table.columns if isinstance(column, RowSet)]

    def build(self, builder: Builder) -> Built:
        seed = builder.seed(self.seed)
        setup = self.set_up(builder, seed)
        left_out: LeftOut = {}
        rows = self.table.to_native("", left_out if builder.processes else None)
        stage = _native.rows_stage(setup, rows, self._native_epochs())
        for number, (key, get_row) in enumerate(left_out.items()):
            assert builder.processes is not None
            use, name = _native.TaskUse.map, f"{name_of(get_row)}.__getitem__"
            task = builder.processes.task(use, [get_row], _native.derive_seed(0, number))
            meter = builder.add_meter(MeterLabel(name, Role.STEP, False))
            stage = builder.with_steps(stage, [process_step(builder, task, use, [meter], [key])])
        return Built(stage, _native.derive_seed(seed, self.first_epoch))

    def _native_epochs(self) -> _native.Epochs:
        return _native.Epochs(self.first_epoch, self.num_epochs, self.shuffle, None, 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FromRows(Rows):
    kind = "from_rows"

    weights: NDArray[np.float64] | None
    repeats: int

    def _traits(self, *upstream: Traits) -> Traits:
        plain = super()._traits()
        traits = plain.but(
            length=plain.length and plain.length * self.repeats,
            period=plain.period and plain.period * self.repeats,
        )
        if self.weights is None:
            return traits
        return traits.varying().but(repeatable=self.seed is not None, reshuffled=True)

    def _epochs(self) -> str:
        parts = [super()._epochs()]
        if self.weights is not None:
            parts.append(f"weights={hex_digest(self.weights.data, 16)}")
        return ", ".join(parts + [f"repeats={self.repeats}"] * (self.repeats > 1))

    def _native_epochs(self) -> _native.Epochs:
        choice = None if self.weights is None else _native.WeightedChoice(self.weights)
        return _native.Epochs(self.first_epoch, self.num_epochs, self.shuffle, choice, self.repeats)
