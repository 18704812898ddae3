"""One file of a table, in either format."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline import _native, errors
from feedline._io.arrow_files import Piece, Seekable, decoding
from feedline._io.tables import ipc, parquet
from feedline._io.tables.selection import Selection

_UNREADABLE = {
    b"PARE": "the Parquet file is encrypted; write a plain copy of it",
    b"FEA1": "the file is of Feather's version 1; write it again with pyarrow.feather",
}


class Part(NamedTuple):
    """What is read in one go: a row group, or a whole IPC file."""

    is_row_group: bool
    group: int
    first_row: int

    def __str__(self) -> str:
        return f"row group {self.group}" if self.is_row_group else "the file"


WHOLE_FILE = Part(False, 0, 0)


@dataclass
class TableFile:
    """What is known of it before its rows are read."""

    size: int
    schema: Any  # a pyarrow.Schema
    footer: parquet.Footer | None  # None for an IPC file
    is_empty: bool
    writer: str = ""

    @staticmethod
    def of(file: Seekable) -> "TableFile":
        start = file.at(0, _native.KIND_BYTES)
        with decoding():
            if start.startswith(parquet.MAGIC):
                footer = parquet.Footer(file)
                schema, writer = footer.take_schema()
                return TableFile(file.size, schema, footer, not any(footer.row_counts), writer)
            if ipc.begins_as_ipc(start, file.size):
                return TableFile(file.size, ipc.read_schema(file), None, ipc.has_no_rows(file))
        if start[:4] in _UNREADABLE:
            raise errors.InvalidArgumentError(_UNREADABLE[start[:4]])
        kind = _native.describe_kind(start)
        remark = f"it looks like {kind}" if kind else "it begins as neither does"
        raise errors.DataLossError(
            f"this is not a Parquet or Arrow file: {remark if start else 'it is empty'}"
        )

    @property
    def rows(self) -> int | None:
        """An IPC file does not tell."""
        return sum(self.footer.row_counts) if self.footer else None

    def parts(self) -> list[Part]:
        """Without the row groups that have no rows."""
        if self.footer is None:
            return [WHOLE_FILE]
        counts = self.footer.row_counts
        starts = itertools.accumulate(counts, initial=0)
        return [
            Part(True, i, first)
            for i, first in zip(range(len(counts)), starts, strict=False)
            if counts[i]
        ]

    def columns(self, selection: Selection) -> list[int]:
        """For `pieces`. They are the same for all Parquet files of this schema."""
        return parquet.selected_columns(self.schema, selection) if self.footer else []

    def pieces(
        self,
        file: Seekable,
        part: Part,
        selection: Selection,
        columns: Sequence[int],
        start: int = 0,
    ) -> Iterator[Piece]:
        """The rows of a part, from the piece that holds the row `start` of the file on."""
        with decoding(str(part)):
            if file.size != self.size:
                raise parquet.changed_file()
            if self.footer:
                yield from parquet.row_group_pieces(
                    file, self.footer, part.group, columns, part.first_row, start
                )
            elif ipc.read_schema(file).equals(self.schema):
                yield from ipc.pieces(file, selection, start)
            else:
                raise parquet.changed_file()
