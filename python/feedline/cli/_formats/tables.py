"""Parquet and Arrow IPC files, whose elements are the rows."""

import itertools
import json
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.files import Match
from feedline._sources import parquet
from feedline._sources.rows import epoch_options
from feedline._sources.survey import FILES_AT_ONCE, Survey
from feedline._stream import Stream
from feedline.cli._console import note
from feedline.cli._formats.base import Format, Scan, Workload
from feedline.cli._images import image_keys

_GROUPS_AT_ONCE = 4
_NULL_NUMBER = -1


class Tables(Format):
    """Reads all the columns that it can. In its elements, a number stands for a null integer."""

    noun = "row"

    def __init__(self) -> None:
        self._files: Sequence[Match] = ()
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
        tables = parquet.TableFiles(files, self._select, defaults)
        epochs = epoch_options(num_epochs, shuffle=False, seed=None)
        return parquet.read_tables(tables, epochs, cycle_length, None)

    def _look_at(self, files: Sequence[Match]) -> None:
        self._files = files
        schema = parquet.contents_of(files[0]).schema
        for name in schema.names:
            try:
                parquet.Columns(schema, (name,), {}).to_native()
            except errors.InvalidArgumentError as error:
                self._unreadable.append(name)
                note(f"passing over the column {name!r}: {error.args[0]}")
        if self._unreadable:
            self._select = tuple(name for name in schema.names if name not in self._unreadable)
        readable = [field for field in schema if field.name not in self._unreadable]
        self._defaults = _null_numbers(readable)

    def head(self, files: Sequence[Match], most: int | None) -> Generator[str, None, None]:
        """Straight from pyarrow, since an element of a stream has no nulls."""
        from feedline.cli._arrow_json import rows_to_json

        rows = (row for file in files for batch in _batches(file) for row in rows_to_json(batch))
        yield from map(json.dumps, itertools.islice(rows, most))

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        footer = parquet.contents_of(Match(path, 0)).footer
        return self.verify(path, progress) if footer is None else (footer.num_rows, [])

    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        from feedline._io import arrow_files

        with arrow_files.decoding():
            file = arrow_files.Seekable(_native.OpenFile(path, None))
            footer = arrow_files.read_contents(file).footer
        sound, first_row, damage = 0, 0, []
        for group in range(1 if footer is None else footer.num_row_groups):
            next_row = first_row
            try:
                with arrow_files.decoding("the file" if footer is None else f"row group {group}"):
                    for piece in arrow_files.pieces(
                        file, footer is not None, footer, group, (), first_row, 0
                    ):
                        progress.add_bytes(0)  # which raises once the scan is cancelled
                        next_row += len(piece.rows)
            except errors.DataLossError as error:
                damage.append((next_row, None, None, error.args[0]))
            sound += next_row - first_row
            first_row += 0 if footer is None else footer.row_group(group).num_rows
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


def _batches(match: Match) -> Iterator[Any]:
    from feedline._io import arrow_files

    with arrow_files.decoding(path=without_credentials(match.name)):
        file = arrow_files.Seekable(_native.OpenFile(match.name, match.storage))
        footer = arrow_files.read_contents(file).footer
        for group in range(1 if footer is None else footer.num_row_groups):
            for piece in arrow_files.pieces(file, footer is not None, footer, group, (), 0, 0):
                yield piece.rows


def _null_numbers(fields: list[Any]) -> dict[str, Any]:
    """A default for each key path of integers, times or bools."""
    import pyarrow as pa

    from feedline._io import arrow_files

    defaults: dict[str, Any] = {}
    for field in fields:
        for key, kind in arrow_files.leaves(field.type, field.name):
            if pa.types.is_boolean(kind):
                defaults[key] = False
            elif pa.types.is_unsigned_integer(kind):
                defaults[key] = np.iinfo(str(kind)).max
            elif pa.types.is_integer(kind) or pa.types.is_temporal(kind):
                defaults[key] = _NULL_NUMBER
    return defaults
