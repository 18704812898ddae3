"""Streams of the rows of Parquet and Arrow IPC files."""

import functools
import importlib
import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._base.frozen import frozen
from feedline._base.log import log_warning
from feedline._base.sharing import shared
from feedline._io.files import Files, Match
from feedline._io.storage import StorageOptions
from feedline._io.tables.folders import match_tables
from feedline._plan.builder import Builder
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stages.maps import OneCall
from feedline._plan.stages.reading import Reading
from feedline._plan.stages.steps import OneStep
from feedline._sources.files import FileNames, read_sharded
from feedline._sources.rows import EPOCHS, epoch_options
from feedline._sources.table import Table
from feedline._stream import MAX_CYCLE_LENGTH, Stream

if TYPE_CHECKING:
    from feedline._io.tables.listing import Listing
    from feedline._io.tables.table import JoinedTable

_SHUFFLED_CYCLE_LENGTH = 4


def read_parquet(
    files: Files,
    *,
    select: str | Sequence[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    objects: bool = False,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    storage_options: StorageOptions = None,
) -> Stream:
    """A dict for each row of Parquet or Arrow IPC files, by default once and in order.

    The files' columns are joined by name. One that a file lacks is null there, and folders named
    `key=value` are columns too. It needs pyarrow.

    Args:
        files: Files, globs or folders. A folder stands for all the tables below it.
        select: The key paths of the columns to read, such as "image/bytes".
        defaults: What stands for a null, by key path. Otherwise that is NaN or an empty string or
            list, and for an integer or a bool an error.
        objects: Gives each row as pyarrow's `to_pylist` does, with lists, dicts and None.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the row groups in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        cycle_length: How many row groups are read in turn; 4 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the row groups, or the rows where those are fewer than that.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> import pyarrow.parquet
        >>> pyarrow.parquet.write_table(pyarrow.table({"label": [1, 2]}), "table.parquet")
        >>> list(fl.read_parquet("table.parquet").batch(2))
        [{'label': array([1, 2])}]
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    cycle = check.optional_integer("cycle_length", cycle_length, 1, MAX_CYCLE_LENGTH)
    cycle = cycle or (_SHUFFLED_CYCLE_LENGTH if shuffle else 1)
    keys = check.selected_keys(select)
    if not isinstance(defaults, Mapping | None):
        raise TypeError(f"defaults must be a dict of values by key path, got {defaults!r}")
    if objects and defaults:
        raise ValueError("defaults cannot go with objects=True, which gives None for a null")
    matches, nulls = match_tables(files, storage_options), dict(defaults or {})
    how = keys, nulls, bool(objects)
    tables = shared(lambda: _open_tables(matches, *how), id(matches), repr(how))
    return read_tables(tables, epochs, cycle, shard)


def read_tables(
    tables: "TableFiles", epochs: dict[str, Any], cycle_length: int, shard: tuple[int, int] | None
) -> Stream:
    groups = Stream(Node(RowGroups(table=tables.row_groups, matches=tables.matches, **epochs)))
    count = None if shard else tables.table.listing.rows
    length = epochs["num_epochs"] * count if count is not None and epochs["num_epochs"] else None
    read = ReadRows(tables=tables, cycle_length=cycle_length, length=length)
    rows = read_sharded(groups, shard, lambda some: Stream(Node(read, some._node)))
    unpacked = Node(UnpackRows(tables.records), rows._node)
    return Stream(Node(LoadRows(_load_row), unpacked) if tables.table.gives_objects else unpacked)


def _load_row(record: dict[str, bytes]) -> Any:
    return pickle.loads(record["pickle"])


@dataclass(frozen=True)
class Columns:
    """Which columns are read, and what becomes of their nulls."""

    schema: Any  # a pyarrow.Schema
    keys: tuple[str, ...]
    defaults: dict[str, Any]

    def to_native(self) -> _native.ArrowRecords:
        return _native.ArrowRecords(self.schema.__arrow_c_schema__(), self.keys, self.defaults)


class TableFiles:
    """The files of a table, as the stages need them.

    Attributes:
        records: The columns that the core gets. For objects, that is one of the rows' pickles.
    """

    def __init__(
        self,
        matches: Sequence[Match],
        table: "JoinedTable",
        keys: tuple[str, ...],
        defaults: dict[str, Any],
    ) -> None:
        from feedline._io.tables.table import PICKLES

        self.matches, self.table = tuple(matches), table
        joined = table.joined
        # A default for a column that is not selected does no harm.
        used = {
            key: value
            for key, value in defaults.items()
            if key not in joined.known_keys or key in joined.selection
        }
        self.records = (
            Columns(PICKLES, (), {}) if table.gives_objects else Columns(joined.schema, keys, used)
        )
        self.records.to_native()  # so that a wrong type or default is an error here

    @functools.cached_property
    def row_groups(self) -> Table:
        """For each, its file's name and its `Part`. An IPC file is one."""
        parts = self.table.listing.parts()
        names = np.array([os.fsencode(name) for name, _ in parts], object)
        return Table.of((names, np.array([part for _, part in parts], np.int64).reshape(-1, 3)))


def list_tables(matches: Sequence[Match]) -> "Listing":
    importlib.import_module("feedline._io.arrow_files")  # which says how to get pyarrow
    from feedline._io.tables.listing import Listing

    return Listing(matches)


def _open_tables(
    matches: Sequence[Match], keys: tuple[str, ...], defaults: dict[str, Any], gives_objects: bool
) -> TableFiles:
    listing = list_tables(matches)

    from feedline._io.tables.table import JoinedTable

    if listing.damage:
        count, first = len(listing.damage), next(iter(listing.damage.values()))
        log_warning(
            f"{count} of the table's files will fail when their turn comes. The first is {first}"
        )
    return TableFiles(matches, JoinedTable(listing, keys, gives_objects), keys, defaults)


@frozen(kw_only=True)
class RowGroups(FileNames):
    kind = "read_parquet"
    saved = ("row_groups", *EPOCHS)

    @property
    def row_groups(self) -> int:
        return self.table.size


@frozen(kw_only=True)
class ReadRows(Reading):
    tables: TableFiles

    @property
    def records(self) -> str:
        return "row groups"

    def record_format(self, site: Site) -> _native.RecordFormat:
        return _native.format_of_batches(self.tables.records.to_native(), self.tables.table.pieces)


@frozen()
class UnpackRows(OneStep):
    kind = "parse_rows"

    columns: Columns

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_step(self.columns.to_native(), "")


class LoadRows(OneCall):
    kind = "load_rows"

    def display_name(self) -> str:
        return self.kind
