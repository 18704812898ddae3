"""Streams of the rows of a table."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from feedline import _native
from feedline._base import arguments as check
from feedline._base.digest import hex_digest
from feedline._base.frozen import frozen
from feedline._base.sharing import shared
from feedline._io.files import Match
from feedline._plan.builder import Builder, MeterLabel
from feedline._plan.callables import Link, Use
from feedline._plan.changes import Change, ForbiddenChangeError, Freedom
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Built, Role, Stage, ValueStage
from feedline._plan.stages.reading import Source
from feedline._plan.traits import Traits
from feedline._sources.datasets import table_of
from feedline._sources.row_set import Reading
from feedline._sources.table import Table
from feedline._stream import Stream

EPOCHS = ("num_epochs", "shuffle", "seed", "from_epoch", "loader_pass")  # what states hold of them
_MOST_REPEATS = 2**16
_LARGEST_BLOCK = 2**24


def slice_input_producer(
    data: Any, *, num_epochs: int | None = None, shuffle: bool = True, seed: int | None = None
) -> Stream:
    """The rows of equally long columns, by default for ever and in a new order each epoch.

    Args:
        data: An array, a list, a `Ragged` or a row set; or dicts and tuples of these, which
            the elements are nested like. Arrays of numbers are not copied.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the rows in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.

    Examples:
        >>> list(fl.slice_input_producer(np.arange(3), shuffle=False).batch(5).take(1))
        [array([0, 1, 2, 0, 1])]
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    return Stream(Node(Rows(table=Table.of(data), **epochs)))


def from_rows(
    rows: Any,
    *,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    weights: ArrayLike | None = None,
    repeats: int = 1,
    block: int = 1,
) -> Stream:
    """The rows of anything that can be read by number, by default once and in order.

    Args:
        rows: A dict or tuple of columns, a row set, an Arrow table, an array, or any object with
            `__len__` and `__getitem__`. Such a data set is read in worker processes. Any
            array, such as HDF5's or Zarr's, is read by rows and never whole.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes all the rows in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        weights: One for each row. An epoch is then `len(rows)` draws with replacement.
        repeats: Each pair of rows comes that many times running, with other draws each time.
        block: Reads so many adjacent rows in one go, and `shuffle` keeps them together. Make it a
            chunk of an HDF5 or Zarr array, or a few megabytes of a remote row set, which are then
            one request. Let a `Stream.shuffle` follow.

    Examples:
        >>> rows = fl.from_rows({"x": np.eye(4), "y": np.arange(4)}, shuffle=True, seed=0)
        >>> next(iter(rows.batch(2)))["x"].shape
        (2, 4)
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    table = table_of(rows)
    choice = None
    if weights is not None:
        choice = shared(lambda: RowWeights(weights, table.size), id(weights), table.size)
    times = check.integer("repeats", repeats, 1, _MOST_REPEATS)
    if (size := check.integer("block", block, 1, _LARGEST_BLOCK)) > 1:
        if choice or times > 1:
            raise ValueError("block cannot go with weights or repeats, which choose single rows")
        numbers = Node(BlockNumbers(table=table, block=size, **epochs))
        return Stream(Node(Blocks(table, size), numbers))
    return Stream(Node(FromRows(table=table, choice=choice, repeats=times, **epochs)))


class RowWeights:
    """All lanes, passes and feeds of a stream share what is derived from them."""

    def __init__(self, weights: ArrayLike, size: int) -> None:
        self._shares = shares = np.array(weights, np.float64, order="C")
        if shares.shape != (size,):
            raise ValueError(
                f"weights must have a number for each of {size} rows, got shape {shares.shape}"
            )
        if size and not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
            raise ValueError("weights must be 0 or more, with a finite sum above 0")

    @functools.cached_property
    def digest(self) -> str:
        return hex_digest(self._shares.data, 16)

    @functools.cached_property
    def native(self) -> _native.WeightedChoice:
        return _native.WeightedChoice(self._shares)

    def __reduce__(self) -> Any:
        return RowWeights, (self._shares, len(self._shares))


def epoch_options(num_epochs: int | None, shuffle: bool, seed: int | None) -> dict[str, Any]:
    return {
        "num_epochs": check.optional_integer("num_epochs", num_epochs, 1),
        "shuffle": bool(shuffle),
        "seed": check.optional_seed(seed),
    }


@frozen(kw_only=True)
class Rows(Source):
    """The rows of a table, epoch after epoch.

    Attributes:
        loader_pass: Set where a pass may go through the same epochs as another, to draw apart.
    """

    kind = "slice_input_producer"
    saved: ClassVar[tuple[str, ...]] = ("rows", "columns", *EPOCHS)
    may_change: ClassVar[Mapping[str, Freedom]] = {
        "num_epochs": Freedom.EPOCHS,
        **dict.fromkeys(("from_epoch", "loader_pass"), Freedom.NONE),  # see `after`
    }

    table: Table
    num_epochs: int | None
    shuffle: bool
    loader_pass: int = 0

    @property
    def rows(self) -> int:
        return self.table.size

    @property
    def columns(self) -> str | None:
        return ", ".join(self.table.identities()) or None

    def traits(self, *inputs: Traits) -> Traits:
        return (
            super()
            .traits()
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

    def runs_python(self) -> bool:
        return any(column._runs_python() for column in self.table.row_sets())

    def reads_data_set(self) -> bool:
        return self.runs_python()

    def ends_with_call(self) -> bool:
        return self.runs_python()

    def files(self) -> Sequence[Match]:
        return self.table.files()

    def rows_in_memory(self) -> Sequence[_native.RowSet]:
        return self.table.in_memory()

    def starting_at(self, epoch: int, is_loader_pass: bool) -> Stage:
        overlaps = is_loader_pass and self.num_epochs != 1
        own = dataclasses.replace(self, from_epoch=epoch, loader_pass=epoch if overlaps else 0)
        return own.as_it_is_now() if is_loader_pass else own

    def as_it_is_now(self) -> Stage:
        table = self.table.as_it_is_now()
        return self if table is self.table else dataclasses.replace(self, table=table)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        seed = builder.seed(site, self.seed)
        rows, data_sets = self._native_rows(site, builder)
        setup = builder.set_up(site, 0 if site.has_fixed_draws else seed)
        stage = _native.rows_stage(setup, rows, self._native_epochs(site))
        if self.loader_pass:
            stage = builder.salted(stage, self.loader_pass)
        stage = _with_data_sets(stage, data_sets, site, builder)
        return Built(stage, _native.derive_seed(seed, self.from_epoch))

    def _native_rows(self, site: Site, builder: Builder) -> tuple[_native.RowSet, dict[str, Any]]:
        return _rows_and_data_sets(self.table, site, builder)

    def _native_epochs(self, site: Site) -> _native.Epochs:
        return _native.Epochs(self.from_epoch, self.num_epochs, self.shuffle, None, 1, 1)

    def after(self, old: Stage) -> Stage:
        """A loader's source stays in its epoch, where a `take` after it was added or removed."""
        assert isinstance(old, Rows)
        if (old.from_epoch, old.loader_pass) == (self.from_epoch, self.loader_pass):
            return self
        if not (old.loader_pass or self.loader_pass):
            raise ForbiddenChangeError(
                f"it had from_epoch={old.from_epoch}, not from_epoch={self.from_epoch}"
            )
        return dataclasses.replace(self, from_epoch=old.from_epoch, loader_pass=old.loader_pass)

    def gives_more_than(self, old: Stage) -> bool:
        assert isinstance(old, Rows)
        return (self.num_epochs or np.inf) > (old.num_epochs or np.inf)

    def take_over(self, position: Any, change: Change) -> None:
        if change.old.arguments() == self.arguments():
            return
        position.pop("end_epoch", None)
        end = max(change.progress.epochs, position["epoch"] + bool(position["index"]))
        if (begun := end - self.from_epoch) > (self.num_epochs or np.inf):
            position["end_epoch"] = end
            change.remarks.append(f"{begun} epochs had been begun, and the last is finished")


@frozen(kw_only=True)
class FromRows(Rows):
    kind = "from_rows"
    saved = (*Rows.saved, "weights", "repeats")

    choice: RowWeights | None
    repeats: int = 1

    @property
    def weights(self) -> str | None:
        return self.choice.digest if self.choice else None

    def traits(self, *inputs: Traits) -> Traits:
        plain = super().traits()
        traits = plain.but(
            length=plain.length and plain.length * self.repeats,
            period=plain.period and plain.period * self.repeats,
        )
        if self.choice is None:
            return traits
        return traits.differs_by_epoch().but(repeatable=self.seed is not None, reshuffled=True)

    def as_it_is_now(self) -> Stage:
        return self if self.choice else super().as_it_is_now()

    def _native_epochs(self, site: Site) -> _native.Epochs:
        choice = self.choice.native if self.choice else None
        return _native.Epochs(
            self.from_epoch, self.num_epochs, self.shuffle, choice, self.repeats, site.shards
        )


@frozen(kw_only=True)
class BlockNumbers(Rows):
    """Stands for the table in a state, and leaves the reading to `Blocks`."""

    kind = "from_blocks"
    saved = (*Rows.saved, "block")

    block: int

    def runs_python(self) -> bool:
        return False

    def _native_rows(self, site: Site, builder: Builder) -> tuple[_native.RowSet, dict[str, Any]]:
        numbers = _native.numbered_rows(-(-self.table.size // self.block))
        in_files = [column._row_set() for column in self.table.row_sets() if column._files]
        return _native.with_early_blocks(numbers, in_files, self.block), {}


@frozen()
class Blocks(ValueStage):
    """Its input has the traits of the rows."""

    kind = "read_blocks"
    keeps_places = True
    leaves_free = Freedom.EPOCHS

    table: Table
    size: int

    def runs_python(self) -> bool:
        return any(column._runs_python() for column in self.table.row_sets())

    reads_data_set = ends_with_call = runs_python

    def starting_at(self, epoch: int, is_loader_pass: bool) -> Stage:
        return self.as_it_is_now() if is_loader_pass else self

    def as_it_is_now(self) -> Stage:
        return dataclasses.replace(self, table=self.table.as_it_is_now())

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        (numbers, seed), (rows, data_sets) = (
            inputs[0],
            _rows_and_data_sets(self.table, site, builder),
        )
        stage = _native.blocks_stage(builder.set_up(site), numbers, rows, self.size)
        return Built(_with_data_sets(stage, data_sets, site, builder), seed)


def _rows_and_data_sets(
    table: Table, site: Site, builder: Builder
) -> tuple[_native.RowSet, dict[str, Any]]:
    """The rows have only numbers at the keys of the data sets, which steps are to read."""
    may_use_processes = builder.python is not None and builder.python.may_use_processes
    reading = Reading(site.form, may_use_processes or site.leaves_call_open)
    return table.to_native("", reading), reading.left_out


def _with_data_sets(
    stage: _native.Stage, data_sets: dict[str, Any], site: Site, builder: Builder
) -> _native.Stage:
    links = []
    for number, (key, data_set) in enumerate(data_sets.items()):
        salt = _native.derive_seed(_native.derive_seed(0, number), 0)
        link = Link(Use.DATA_SET, data_set, salt, (key,), needs_own_copy=False)
        links.append(
            builder.metered(link, MeterLabel(f"{link.name()}.__getitem__", Role.STEP, False))
        )
    steps = builder.call_steps(links, site.form, site.leaves_call_open) if links else []
    return builder.with_steps(stage, steps)
