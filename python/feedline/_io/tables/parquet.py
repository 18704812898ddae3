"""Decoding a Parquet file, one row group at a time.

pyarrow is given a footer of just that row group, which is cut from the file's own. So the cost does
not grow with the footer, and no footer outlives its file.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from feedline import _native, errors
from feedline._io.arrow_files import Piece, Seekable
from feedline._io.tables.selection import Selection, has_encoded_part, is_list, key_of

MAGIC = b"PAR1"
_TRAILER_BYTES = 8  # the footer's length, and the magic
_NO_STRUCTS, _ONE_STRUCT = b"\x0c", b"\x1c"  # the headers of such lists in Thrift
_WHOLE_LOCAL_FOOTER, _WHOLE_REMOTE_FOOTER = 16 << 10, 512 << 10  # cheaper than three reads
_LEAST_BUFFER_BYTES = 64 << 10
_MOST_ROWS = 1 << 16
# Where a string is stored once for many rows, only decoded pieces tell how large the rows are.
_FIRST_ROWS, _ROWS_ON_TRUST, _MOST_OVERSHOOT = 16, 1024, 4


class Footer:
    """Where the parts of a file's footer lie, and their checksums.

    Attributes:
        kept: The footer's bytes, for a remote file. They may be dropped.
    """

    def __init__(self, file: Seekable) -> None:
        trailer = file.at(file.size - _TRAILER_BYTES, _TRAILER_BYTES)
        if file.size < len(MAGIC) + _TRAILER_BYTES or not trailer.endswith(MAGIC):
            raise errors.DataLossError(
                "the file is cut short: it lacks the footer of a Parquet file"
            )
        self._size = int.from_bytes(trailer[:4], "little")
        self._start = file.size - _TRAILER_BYTES - self._size
        if self._start < len(MAGIC):
            raise errors.DataLossError("the footer is damaged: it is longer than the file")
        stored = file.at(self._start, self._size)
        outline = _native.ParquetOutline(stored)
        self._list = outline.list_begin, outline.list_end
        self._groups = np.frombuffer(outline.row_groups, np.int64).reshape(-1, 4)
        head, tail = stored[: outline.list_begin], stored[outline.list_end :]
        self._checksum = outline.checksum(head + tail)
        self._version = file.opened.version()
        self.kept = stored if file.opened.is_remote() and self._version else None
        self._frame = head + _NO_STRUCTS + tail

    def take_schema(self) -> tuple[Any, str]:
        """With the writer's name. It is not kept here, since many files can share one."""
        about, self._frame = _parsed(self._frame), b""
        if self._start == len(MAGIC) and len(about.schema) and any(self.row_counts):
            raise errors.InvalidArgumentError(
                "this is a summary of other files, without their rows; give their folder"
            )
        return about.schema_arrow, about.metadata.created_by or ""

    @property
    def row_counts(self) -> list[int]:
        return self._groups[:, 0].tolist()  # type: ignore[no-any-return]

    def parts(self, file: Seekable, group: int) -> tuple[bytes, bytes, bytes]:
        """What lies ahead of all row groups, that one's own part, and what follows them all."""
        _, begin, end, checksum = self._groups[group].tolist()
        spans = (0, self._list[0]), (begin, end), (self._list[1], self._size)
        whole = self.kept if file.opened.version() == self._version else None
        most = _WHOLE_REMOTE_FOOTER if file.opened.is_remote() else _WHOLE_LOCAL_FOOTER
        if whole is None and self._size <= most:
            whole = file.at(self._start, self._size)
        head, own, tail = (
            whole[a:b] if whole else file.at(self._start + a, b - a) for a, b in spans
        )
        checksum_of = _native.ParquetOutline.checksum
        if (checksum_of(head + tail), checksum_of(own)) != (self._checksum, checksum):
            raise changed_file()
        return head, own, tail


def changed_file() -> errors.Error:
    return errors.FailedPreconditionError("the file has changed since read_parquet was called")


def _parsed(footer: bytes) -> Any:
    trailer = len(footer).to_bytes(4, "little") + MAGIC
    return pq.ParquetFile(pa.BufferReader(MAGIC + footer + trailer))


def selected_columns(schema: Any, selection: Selection) -> list[int]:
    """The numbers of Parquet's own columns, which are the leaves."""
    numbers = itertools.count()

    def under(kind: Any, key: str, is_wanted: bool) -> list[int]:
        kind = getattr(kind, "storage_type", kind)
        if is_list(kind):
            return under(kind.value_type, key, is_wanted)
        if pa.types.is_map(kind):  # pyarrow reads a map whole, or not at all
            own = [next(numbers) for _ in range(_count_leaves(kind))]
            return own if is_wanted else []
        if not pa.types.is_struct(kind):
            number = next(numbers)
            return [number] if is_wanted else []
        paths = [key_of(key, field.name) for field in kind]
        wanted = [is_wanted and path in selection for path in paths]
        if key and is_wanted and paths and not any(wanted):
            # The file lacks the field. Another tells how many structs there are, and their nulls.
            return _first_leaf(kind, numbers)
        return [
            n for one in zip(kind, paths, wanted, strict=True) for n in under(one[0].type, *one[1:])
        ]

    return under(pa.struct(schema), "", True)


def _count_leaves(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(i).type) for i in range(kind.num_fields)) or 1


def _first_leaf(kind: Any, numbers: Iterator[int]) -> list[int]:
    """Takes the numbers of all its leaves, and gives the fewest that pyarrow can read."""
    own = [next(numbers) for _ in range(_count_leaves(kind))]
    while kind.num_fields and not pa.types.is_map(kind):
        kind = kind.field(0).type
    return own[: _count_leaves(kind)]


def row_group_pieces(
    file: Seekable, footer: Footer, group: int, columns: Sequence[int], first_row: int, start: int
) -> Iterator[Piece]:
    """Its rows are numbered from `first_row`. The first piece is that with the row `start`."""
    head, own, tail = footer.parts(file, group)
    costs = _native.costs_of_row_group(file.opened, own, columns)
    if large_pages := int(costs.measured_pages):
        file.opened.hold_pages(large_pages)
    share = max(file.read_bytes // max(len(columns), 1), _LEAST_BUFFER_BYTES)
    reader = pq.ParquetFile(
        file,
        metadata=_parsed(head + _ONE_STRUCT + own + tail).metadata,
        buffer_size=file.read_bytes if file.opened.is_remote() else share,
        pre_buffer=False,
        page_checksum_verification=True,
    ).reader
    row = first_row
    for batch in _batches(reader, columns, costs, file.piece_bytes):
        if row + len(batch) > start:
            if large_pages:  # again, since the file's turn may have come
                file.opened.hold_pages(large_pages)
            yield Piece(batch, row, batch.get_total_buffer_size(), int(costs.guessed_pages))
        row += len(batch)
    if row - first_row != (promised := reader.metadata.row_group(0).num_rows):
        raise pa.ArrowInvalid(f"it gave {row - first_row} of its {promised} rows")


def _batches(
    reader: Any, columns: Sequence[int], costs: _native.RowGroupCosts, size: int
) -> Iterator[Any]:
    """Of about `size` bytes each."""
    usual = max(min(int(size / max(costs.usual_row, 1)), _MOST_ROWS), 1)
    safe = int(_MOST_OVERSHOOT * size / max(costs.repeated_strings, 1))
    is_sure = safe >= min(usual, reader.metadata.row_group(0).num_rows)
    first = usual if is_sure else min(usual, max(safe, _FIRST_ROWS))
    most = min(usual, max(safe, _ROWS_ON_TRUST))
    for batch in reader.iter_batches(first, [0], columns, use_threads=False):
        if not is_sure:
            fitting = size * len(batch) // (_own_bytes(batch) + 1)
            reader.set_batch_size(max(min(fitting, most), 1))
        yield batch


def _own_bytes(batch: Any) -> int:
    """Without the dictionaries, which are as large in a batch of any length."""
    return sum(
        sum(buffer.size for buffer in column.buffers() if buffer)
        if has_encoded_part(column.type)
        else column.get_total_buffer_size()
        for column in batch.columns
    )
