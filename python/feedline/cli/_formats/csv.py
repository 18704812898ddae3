"""CSV files, whose elements are the rows."""

import argparse
import dataclasses
import json
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

from feedline import _native, errors
from feedline._io.files import Match, match_files
from feedline._sources.csv.inference import TEXT
from feedline._sources.csv.layout import Layout
from feedline._sources.csv.source import checked_options, read_rows
from feedline._sources.rows import epoch_options
from feedline._sources.survey import FILES_AT_ONCE, Survey
from feedline._stream import Stream
from feedline.cli import _console as console
from feedline.cli import _dicts
from feedline.cli._formats.base import Format, Scan, Workload

_ARGUMENTS = ("names", "delimiter", "decimal", "encoding", "skip_header_lines")
_ROWS_AT_ONCE = 1024


def add_csv_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group("for CSV, as the arguments of read_csv")
    flags.add_argument("--names", type=lambda names: names.split(","), metavar="A,B,C")
    flags.add_argument("--delimiter", type=lambda text: text.replace("\\t", "\t"))
    flags.add_argument("--decimal", choices=(".", ","), metavar="MARK")
    flags.add_argument("--encoding")
    flags.add_argument("--skip-header-lines", type=console.integer(0), metavar="N")


def csv_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    return {name: value for name in _ARGUMENTS if (value := getattr(options, name)) is not None}


class Csv(Format):
    """A column gets a wider type where a later row needs one, since such a file is sound."""

    noun = "row"

    def __init__(self, arguments: dict[str, Any]) -> None:
        self._arguments = arguments
        try:
            self._options = checked_options(**arguments)
        except ValueError as error:
            raise console.UsageError(str(error)) from None
        self._files: Sequence[Match] = ()
        self._layout: Layout | None = None
        self._widened: dict[str, str] = {}

    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        if self._layout is None:
            self._files, self._layout = files, Layout.of(files, self._options)
        epochs = epoch_options(num_epochs, shuffle=False, seed=None)
        return read_rows(files, self._layout, epochs, cycle_length, None)

    def fitting_rows(self, files: Sequence[Match], cycle_length: int, most: int | None) -> Stream:
        """At most so many, with types that hold them all. Each misfit starts a new reading."""
        while True:
            rows = self.read(files, cycle_length)
            rows = rows if most is None else rows.take(most)
            try:
                for _ in rows.batch(_ROWS_AT_ONCE):
                    pass
            except errors.Error as error:
                if self._widen(error.key):
                    continue
            return rows

    def _widen(self, key: str | None) -> bool:
        assert self._layout
        columns = {column.name: column for column in self._layout.columns}
        if key is None or key not in columns or columns[key].dtype == TEXT:
            return False
        wider = "float64" if columns[key].dtype == "int64" else TEXT
        columns[key] = columns[key]._replace(dtype=wider)
        self._layout = dataclasses.replace(self._layout, columns=tuple(columns.values()))
        self._widened[key] = "text" if wider == TEXT else wider
        return True

    def survey(
        self, elements: Stream, most: int, most_bytes: int, advance: Callable[[int], object]
    ) -> Survey:
        self.fitting_rows(self._files, FILES_AT_ONCE, most)
        return super().survey(self.read(self._files).skip_errors(), most, most_bytes, advance)

    def head(self, files: Sequence[Match], most: int | None) -> Generator[str, None, None]:
        with self.fitting_rows(files, 1, most).start() as feed:
            yield from self.json_lines(feed)

    def json_lines(self, elements: Iterable[Any]) -> Iterator[str]:
        for row in map(_dicts.to_json, elements):
            yield json.dumps({key: None if _is_nan(cell) else cell for key, cell in row.items()})

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        return _native.check_records(
            path, progress, self._as_text(path).record_format(), None, None
        )

    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        layout = self._as_text(path)
        rows, damage = _native.check_records(
            path, progress, layout.record_format(), layout.parser(), None
        )
        return rows, [(*place, _with_line(place[0], reason)) for *place, reason in damage]

    def _as_text(self, path: str) -> Layout:
        return Layout.of_text(match_files(path), self._options)

    def reading_code(self, argument: str, files: Sequence[Match], found: Survey) -> list[str]:
        given = self._arguments | ({"types": self._widened} if self._widened else {})
        arguments = ", ".join([argument, *(f"{name}={value!r}" for name, value in given.items())])
        remark = ["# A later value may need a wider type, which `types` then gives."]
        stream = f"stream = fl.read_csv({arguments})" + (".skip_errors()" if found.skipped else "")
        return [*(remark if found.partial else []), stream]

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        rows = self.read(files, num_epochs=None)
        return Workload(rows.skip_errors() if found.partial else rows, [], False)


def _with_line(record: int, reason: str) -> str:
    """The reader names the line, and the parser does not know it."""
    return reason if reason.startswith("line ") else f"line {record + 1}: {reason}"


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, float) and math.isnan(cell)
