"""Parquet and Arrow IPC files, whose elements are the rows."""

import itertools
import json
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _native, errors
from feedline._io.files import Match
from feedline._sources import parquet
from feedline._sources.parquet import list_tables
from feedline._sources.rows import epoch_options
from feedline._sources.survey import FILES_AT_ONCE, Survey
from feedline._stream import Stream
from feedline.cli._console import note
from feedline.cli._formats.base import Format, Scan, Workload
from feedline.cli._images import image_keys

if TYPE_CHECKING:
    from feedline._io.arrow_files import Seekable
    from feedline._io.tables.file import TableFile
    from feedline._io.tables.listing import Listing
    from feedline._io.tables.table import JoinedTable

_GROUPS_AT_ONCE = 4
_NULL_NUMBER = -1


class Tables(Format):
    """Reads all the columns that it can. In its elements, a number stands for a null integer."""

    noun = "row"

    def __init__(self) -> None:
        self._files: Sequence[Match] = ()
        self._listings: dict[tuple[str, ...], Listing] = {}
        self._unreadable: list[str] = []
        self._defaults: dict[str, Any] = {}
        self._select: tuple[str, ...] = ()

    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        if not self._files:
            self._look_at(files)
        return self._rows(files, self._defaults, min(cycle_length, _GROUPS_AT_ONCE), num_epochs)

    def _rows(
        self,
        files: Sequence[Match],
        defaults: dict[str, Any],
        cycle_length: int,
        num_epochs: int | None,
    ) -> Stream:
        from feedline._io.tables.table import JoinedTable

        table = JoinedTable(self._listing(files), self._select)
        tables = parquet.TableFiles(files, table, self._select, defaults)
        epochs = epoch_options(num_epochs, shuffle=False, seed=None)
        return parquet.read_tables(tables, epochs, cycle_length, None)

    def _listing(self, files: Sequence[Match]) -> "Listing":
        if (key := tuple(file.name for file in files)) not in self._listings:
            self._listings[key] = list_tables(files)
        return self._listings[key]

    def _look_at(self, files: Sequence[Match]) -> None:
        self._files, listing = files, self._listing(files)

        import pyarrow as pa

        from feedline._io.tables.joining import JoinedSchema

        schema = JoinedSchema(listing, (), may_change_units=False).schema
        for field in schema:
            try:
                parquet.Columns(pa.schema([field]), (), {}).to_native()
            except errors.InvalidArgumentError as error:
                self._unreadable.append(field.name)
                note(f"passing over the column {field.name!r}: {error.args[0]}")
        if self._unreadable:
            self._select = tuple(name for name in schema.names if name not in self._unreadable)
        readable = [field for field in schema if field.name not in self._unreadable]
        self._defaults = _null_numbers(readable)

    def head(self, files: Sequence[Match], most: int | None) -> Generator[str, None, None]:
        """Straight from pyarrow, since an element of a stream has no nulls."""
        from feedline.cli._arrow_json import rows_to_json

        pieces = (piece for table in _as_few_tables(files) for _, piece in table.batches())
        rows = (row for piece in pieces for row in rows_to_json(piece.rows))
        yield from map(json.dumps, itertools.islice(rows, most))

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        rows = _opened(path)[1].rows
        return self.verify(path, progress) if rows is None else (rows, [])

    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        file, about = _opened(path)

        from feedline._io.tables.selection import Selection

        sound, damage, columns = 0, [], about.columns(Selection())
        for part in about.parts():
            next_row = part.first_row
            try:
                for piece in about.pieces(file, part, Selection(), columns):
                    progress.add_bytes(0)  # which raises once the scan is cancelled
                    next_row += len(piece.rows)
            except errors.DataLossError as error:
                damage.append((next_row, None, None, error.args[0]))
            sound += next_row - part.first_row
        progress.add_bytes(file.size)
        return sound, damage

    def reading_code(self, argument: str, files: Sequence[Match], found: Survey) -> list[str]:
        lines = [f"# read_parquet cannot read {name!r}." for name in self._unreadable]
        arguments = [argument, *([f"select={list(self._select)!r}"] if self._select else [])]
        if needed := self._unlike_any_value(self._needed_defaults(found), found):
            lines.append("# These columns have nulls. Choose what stands for them.")
            arguments.append(f"defaults={needed!r}")
        stream = f"stream = fl.read_parquet({', '.join(arguments)})"
        return [*lines, stream + (".skip_errors()" if found.skipped else "")]

    def _needed_defaults(self, found: Survey) -> dict[str, Any]:
        """Each reading of the surveyed rows finds another key that has a null."""
        needed: dict[str, Any] = {}
        while True:
            rows = self._rows(self._files, needed, _GROUPS_AT_ONCE, 1).take(found.record_bytes.seen)
            try:
                for _ in rows:
                    pass
            except errors.Error as error:
                if error.key in self._defaults.keys() - needed.keys():
                    needed[str(error.key)] = self._defaults[str(error.key)]
                    continue
            return needed

    def _unlike_any_value(self, defaults: dict[str, Any], found: Survey) -> dict[str, Any]:
        """Where the surveyed rows have a -1 of their own, a null becomes the lowest integer."""
        lowest = {
            key: int(np.iinfo(found.features[key].dtype).min)
            for key, value in defaults.items()
            if value == _NULL_NUMBER and key in found.features and found.features[key].kinds
        }
        if not lowest:
            return defaults
        rows = self._rows(self._files, self._defaults | lowest, _GROUPS_AT_ONCE, 1).skip_errors()
        for row in rows.take(found.record_bytes.seen):
            for key, values in self.features(row).items():
                if key in lowest and _NULL_NUMBER in values:
                    defaults = defaults | {key: lowest[key]}
        return defaults

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        images = [key for key in image_keys(found) if found.features[key].lengths.most == 1]
        return Workload(self.read(files, num_epochs=None), images, False)


def _opened(path: str) -> tuple["Seekable", "TableFile"]:
    from feedline._io.arrow_files import Seekable
    from feedline._io.tables.file import TableFile

    file = Seekable(_native.OpenFile(path, None))
    return file, TableFile.of(file)


def _as_few_tables(files: Sequence[Match]) -> Iterable["JoinedTable"]:
    """One, unless their types clash, which is when one most wants to see each file's rows."""
    listing = list_tables(files)

    from feedline._io.tables.table import JoinedTable

    try:
        return [JoinedTable(listing, ())]
    except errors.InvalidArgumentError as error:
        note(str(error))
        return (JoinedTable(list_tables([file]), ()) for file in files)


def _null_numbers(fields: list[Any]) -> dict[str, Any]:
    """A default for each key path of integers, times or bools."""
    import pyarrow as pa

    from feedline._io.tables.selection import leaves

    defaults: dict[str, Any] = {}
    for field in fields:
        for key, kind in leaves(field.type, field.name):
            if pa.types.is_boolean(kind):
                defaults[key] = False
            elif pa.types.is_unsigned_integer(kind):
                defaults[key] = np.iinfo(str(kind)).max
            elif pa.types.is_integer(kind) or pa.types.is_temporal(kind):
                defaults[key] = _NULL_NUMBER
    return defaults
