"""The first half of `pack` for Parquet and Arrow: from the rows to one file of Examples."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from feedline import errors
from feedline._base.ragged import Ragged
from feedline._base.text import without_credentials
from feedline._io.files import Match, match_as_written
from feedline._io.storage import Storage
from feedline._io.tables import folders
from feedline._records.writer import ShardedWriter
from feedline._sources.parquet import list_tables
from feedline._sources.rows import from_rows
from feedline.cli._console import progress_bar
from feedline.cli._formats import holds_tables


def tables_in(patterns: Sequence[str]) -> Sequence[Match]:
    """None unless the first pattern names a table."""
    if patterns[0] == "-":
        return ()
    ((first, found),) = match_as_written(patterns[:1], Storage())
    is_table = holds_tables(found) if found else folders.is_table_folder(first, Storage())
    return folders.match_tables(patterns) if is_table else ()


def write_rows(files: Sequence[Match], scratch: Path, *, may_round: bool) -> Path:
    """Sets them aside in a file that can be read in any order."""
    listing = list_tables(files)

    from feedline._io.tables.table import JoinedTable

    with (
        ShardedWriter(scratch / "rows", num_shards=1) as examples,
        progress_bar(listing.rows, " rows") as bar,
    ):
        for name, piece in JoinedTable(listing, ()).batches():
            try:
                examples.write_batch(dict(_features(piece.rows, may_round)))
            except errors.Error as error:
                error.path = without_credentials(name)
                error.record = None if error.record is None else piece.first_row + error.record
                raise
            bar.update(len(piece.rows))
    return Path(examples.paths[0])


def _features(batch: Any, may_round: bool) -> Iterator[tuple[str, Any]]:
    import pyarrow as pa

    columns = zip(batch.schema.names, batch.columns, strict=True)
    table = pa.table(dict(leaf for column in columns for leaf in _without_nulls(*column)))
    with from_rows(table).batch(len(batch)).start(num_threads=1) as feed:
        yield from flat_features(next(feed), "", may_round)


def _without_nulls(key: str, column: Any) -> Iterator[tuple[str, Any]]:
    """The fields of a struct come apart, and a null becomes a list of no values."""
    import pyarrow as pa

    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from _without_nulls(f"{key}/{field.name}", inner)
    elif column.null_count and not column.type.num_fields:
        # A null list is empty whatever its offsets say, so the values can stay where they are.
        offsets = np.arange(len(column) + 1)
        yield key, pa.LargeListArray.from_arrays(offsets, column, mask=column.is_null())
    else:
        yield key, column


def flat_features(column: Any, key: str, may_round: bool) -> Iterator[tuple[str, Any]]:
    if isinstance(column, dict):
        for name, inner in column.items():
            yield from flat_features(inner, f"{key}/{name}" if key else name, may_round)
    elif isinstance(column, Ragged):
        values, splits = column.values, column.row_splits
        while isinstance(values, Ragged):
            _require_even(values, splits, key)
            values, splits = values.values, values.row_splits[splits]
        yield key, Ragged(_rounded(values, may_round), splits)
    else:
        yield key, _rounded(column, may_round)


def _require_even(lists: Ragged, row_splits: Any, key: str) -> None:
    lengths, counts = np.diff(lists.row_splits), np.diff(row_splits)
    if len(uneven := np.flatnonzero(lengths != lengths[np.repeat(row_splits[:-1], counts)])):
        raise errors.InvalidArgumentError(
            "its lists differ in length, which the flat list of an Example would not show",
            record=int(np.searchsorted(row_splits, uneven[0], "right")) - 1,
            key=key,
        )


def _rounded(values: Any, may_round: bool) -> Any:
    return values.astype(np.float32) if may_round and values.dtype.kind == "f" else values
