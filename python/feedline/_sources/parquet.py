"""Streams of the rows of Parquet and Arrow IPC files."""

import functools
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._base.frozen import frozen
from feedline._base.sharing import shared
from feedline._base.text import without_credentials
from feedline._io.files import Files, Match, match_files
from feedline._io.storage import StorageOptions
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
from feedline.errors import FailedPreconditionError

_SHUFFLED_CYCLE_LENGTH = 4
_PARALLEL_LOOK_UPS = 16
_FOOTER_BYTES_KEPT = 8 << 20  # as stored; the footers beyond that are read again for each row group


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

    Row groups take the place that files have in `read_tfrecords`, which has the same arguments from
    `num_epochs` on. `cycle_length` is 4 when shuffling. It needs pyarrow.

    Args:
        select: The key paths of the columns to read, such as "image/bytes".
        defaults: What stands for a null, by key path. Otherwise that is NaN or an empty string
            or list, and for an integer or a bool an error.
        objects: Gives each row as pyarrow's `to_pylist` does, with lists, dicts and None.
    """
    epochs = epoch_options(num_epochs, shuffle, seed)
    cycle = check.optional_integer("cycle_length", cycle_length, 1, MAX_CYCLE_LENGTH)
    cycle = cycle or (_SHUFFLED_CYCLE_LENGTH if shuffle else 1)
    keys = check.selected_keys(select)
    if not isinstance(defaults, Mapping | None):
        raise TypeError(f"defaults must be a dict of values by key path, got {defaults!r}")
    if objects and defaults:
        raise ValueError("defaults cannot go with objects=True, which gives None for a null")
    matches, nulls = match_files(files, storage_options), dict(defaults or {})
    how = keys, nulls, bool(objects)
    tables = shared(lambda: TableFiles(matches, *how), id(matches), repr(how))
    return read_tables(tables, epochs, cycle, shard)


def read_tables(
    tables: "TableFiles", epochs: dict[str, Any], cycle_length: int, shard: tuple[int, int] | None
) -> Stream:
    groups = Stream(Node(RowGroups(table=tables.row_groups, matches=tables.matches, **epochs)))
    is_known = not shard and tables.rows is not None and epochs["num_epochs"]
    length = epochs["num_epochs"] * tables.rows if is_known else None
    read = ReadRows(tables=tables, cycle_length=cycle_length, length=length)
    rows = read_sharded(groups, shard, lambda some: Stream(Node(read, some._node)))
    unpacked = Node(UnpackRows(tables.records), rows._node)
    return Stream(Node(LoadRows(_load_row), unpacked) if tables.gives_objects else unpacked)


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
    """What the footers of the files say, and the generator that decodes a part of one.

    Attributes:
        records: The columns that the core gets. For objects, that is one of the rows' pickles.
        rows: How many there are, unless one of the files is in the IPC format, which does not say.
    """

    def __init__(
        self,
        matches: Sequence[Match],
        keys: tuple[str, ...],
        defaults: dict[str, Any],
        gives_objects: bool = False,
    ) -> None:
        from feedline._io import arrow_files

        self.matches = tuple(matches)
        self.gives_objects = gives_objects
        self._group_rows: list[tuple[str, list[int] | None]] = []
        self._footers: dict[str, Any] = {}
        self._sizes = {match.name: match.size for match in matches}
        schemas: list[Any] = []
        kept = 0
        for match, (schema, footer) in zip(matches, _all_contents(matches), strict=True):
            schemas += [] if any(map(schema.equals, schemas[-8:])) else [schema]
            counts = footer and [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
            self._group_rows.append((match.name, counts))
            if footer and (kept := kept + footer.serialized_size) <= _FOOTER_BYTES_KEPT:
                self._footers[match.name] = footer
        with arrow_files.decoding(path=without_credentials(matches[0].name)):
            if keys or not gives_objects:
                Columns(
                    schemas[0], keys, {}
                ).to_native()  # so that a wrong key lists the right ones
            used = arrow_files.without_left_out(defaults, schemas[0], keys)
            self.columns = Columns(arrow_files.selected_schema(schemas, keys), keys, used)
            self.records = Columns(arrow_files.PICKLES, (), {}) if gives_objects else self.columns
            self.records.to_native()
        totals = [sum(counts) for _, counts in self._group_rows if counts is not None]
        self.rows = sum(totals) if len(totals) == len(matches) else None

    @functools.cached_property
    def row_groups(self) -> Table:
        """For each, its file's name and the part that `pieces` takes. An IPC file is one."""
        names, parts = [], []
        for name, counts in self._group_rows:
            encoded, first_row = os.fsencode(name), 0
            for group, count in enumerate([1] if counts is None else counts):
                if count:
                    names.append(encoded)
                    parts.append((counts is not None, group, first_row))
                first_row += count
        return Table.of((np.array(names, object), np.array(parts, np.int64).reshape(-1, 3)))

    def pieces(
        self, opened: _native.OpenFile, name: str, part: list[int], start: int
    ) -> Iterator[Any]:
        """The rows of one part of a file, from the piece that holds the row `start` on."""
        from feedline._io import arrow_files

        is_parquet, group, first_row = part
        keys = self.columns.keys
        with arrow_files.decoding(f"row group {group}" if is_parquet else "the file"):
            file = arrow_files.Seekable(opened)
            if file.size != self._sizes[name]:
                raise FailedPreconditionError("the file has changed since read_parquet was called")
            footer = self._footers.get(name)
            pieces = arrow_files.pieces(
                file, bool(is_parquet), footer, group, keys, first_row, start
            )
            for piece in pieces:
                rows = arrow_files.conformed(piece.rows, self.columns.schema)
                yield piece._replace(rows=arrow_files.pickled(rows) if self.gives_objects else rows)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_footers": {}}


def contents_of(match: Match) -> Any:
    """The file's `arrow_files.Contents`."""
    from feedline._io import arrow_files

    with arrow_files.decoding(path=without_credentials(match.name)):
        file = _native.OpenFile(match.name, match.storage)
        return arrow_files.read_contents(arrow_files.Seekable(file))


def _all_contents(matches: Sequence[Match]) -> Iterator[Any]:
    """Behind a URL each file costs a few round trips, so several are looked at at once."""
    from concurrent.futures import ThreadPoolExecutor

    step = 4 * _PARALLEL_LOOK_UPS  # which bounds the footers held
    with ThreadPoolExecutor(_PARALLEL_LOOK_UPS) as pool:
        for start in range(0, len(matches), step):
            yield from pool.map(contents_of, matches[start : start + step])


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
        return _native.format_of_batches(self.tables.records.to_native(), self.tables.pieces)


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
