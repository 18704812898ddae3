"""The first half of `pack` for CSV: from the rows to one file of Examples."""

import argparse
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from feedline import errors
from feedline._io.files import Match, match_as_written, match_files
from feedline._io.storage import Storage
from feedline._records.writer import ShardedWriter
from feedline.cli._formats import Csv, format_of
from feedline.cli._formats.csv import csv_arguments
from feedline.cli._pack_tables import flat_features

_ROWS_AT_ONCE = 1024


def csv_writer(options: argparse.Namespace) -> Callable[..., Path] | None:
    """What sets the rows aside, if the first source is CSV."""
    if options.sources[0] == "-":
        return None
    ((_, found),) = match_as_written(options.sources[:1], Storage())
    if not found or not isinstance(csv := format_of(found, csv_arguments(options)), Csv):
        return None
    return functools.partial(_write_rows, csv, match_files(options.sources))


def _write_rows(csv: Csv, files: Sequence[Match], scratch: Path, *, may_round: bool) -> Path:
    batches = csv.fitting_rows(files, 1, None).batch(_ROWS_AT_ONCE)
    with ShardedWriter(scratch / "rows", num_shards=1) as examples:
        for number, batch in enumerate(batches):
            try:
                examples.write_batch(dict(flat_features(batch, "", may_round)))
            except errors.Error as error:
                error.path = f"row {number * _ROWS_AT_ONCE + (error.record or 0) + 1} of the table"
                error.record = None
                raise
    return Path(examples.paths[0])
