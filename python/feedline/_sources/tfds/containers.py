"""The records of TFDS shards that are not TFRecord files, through the packages that read them."""

import os
from collections.abc import Callable, Iterator

from feedline import _native, errors

_RECORDS_AT_FIRST = 4
_BYTES_AT_ONCE = 1 << 20

# Takes the folder that a relative name starts from, the open file, its name, its slice and the
# first record to give. It gives lists of records.
Records = Callable[[str, _native.OpenFile, str, list[int], int], Iterator[list[bytes]]]


def require_array_record() -> type:
    try:
        from array_record.python.array_record_module import ArrayRecordReader
    except ImportError as missing:
        raise ImportError(
            "ArrayRecord files need array-record: pip install array-record"
        ) from missing
    return ArrayRecordReader  # type: ignore[no-any-return]


def array_records(
    folder: str, file: _native.OpenFile, name: str, part: list[int], start: int
) -> Iterator[list[bytes]]:
    del file  # the package opens the file itself
    try:
        # Its own threads and read-ahead would be outside the feed's.
        reader = require_array_record()(
            os.path.join(folder, name), "readahead_buffer_size:0,max_parallelism:0"
        )
        try:
            total, count = reader.num_records(), _RECORDS_AT_FIRST
            if not reader.ok():
                reader.close()  # which raises the reason
            while start < total:
                records = reader.read(start, min(start + count, total))
                yield records
                start += len(records)
                count = max(
                    len(records) * _BYTES_AT_ONCE // (sum(map(len, records)) + 64 * len(records)), 1
                )
        finally:
            if reader.is_open():
                reader.close()
    except RuntimeError as error:
        raise errors.DataLossError(f"the ArrayRecord file is damaged: {error}") from None


def parquet_records(
    folder: str, opened: _native.OpenFile, name: str, part: list[int], start: int
) -> Iterator[list[bytes]]:
    from feedline._io.arrow_files import Seekable
    from feedline._io.tables.file import TableFile
    from feedline._io.tables.selection import Selection

    file, selection = Seekable(opened), Selection(["data"])
    about = TableFile.of(file)
    if about.footer is None or "data" not in about.schema.names:
        raise errors.InvalidArgumentError("the shard is no Parquet file with a column 'data'")
    counts, columns = about.footer.row_counts, about.columns(selection)
    for group in about.parts():
        if group.first_row + counts[group.group] > start:
            for piece in about.pieces(file, group, selection, columns, start):
                records = piece.rows.column(0)[max(start - piece.first_row, 0) :]
                yield records.fill_null(b"").to_pylist()


READERS: dict[str, Records] = {"array_record": array_records, "parquet": parquet_records}
