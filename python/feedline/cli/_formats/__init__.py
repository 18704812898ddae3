"""The kinds of files that the commands take, each in a module, and telling them by content."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.files import Match
from feedline.cli._formats.base import Format
from feedline.cli._formats.csv import Csv
from feedline.cli._formats.json_lines import JsonLines
from feedline.cli._formats.tables import Tables
from feedline.cli._formats.tars import Tars
from feedline.cli._formats.tfrecords import TFRecords

__all__ = ["Csv", "Format", "TFRecords", "format_of", "holds_tables", "refuse_other_kinds"]

_BY_KIND: dict[str, type[Format]] = {
    "tar": Tars,
    "json": JsonLines,
    "parquet": Tables,
    "arrow": Tables,
}


_CSV_NAME = re.compile(r"\.[ct]sv(\.gz|\.zst)?$", re.IGNORECASE)


def format_of(files: Sequence[Match], csv_arguments: dict[str, Any] | None = None) -> Format:
    """Anything unknown is taken for TFRecords, whose reader then says what it looks like."""
    kind = _kind_of(files)[0]
    if kind == "csv" or csv_arguments:
        return Csv(csv_arguments or {})
    return _BY_KIND.get(kind, TFRecords)()


def holds_tables(files: Sequence[Match]) -> bool:
    return _BY_KIND.get(_kind_of(files)[0]) is Tables


def refuse_other_kinds(files: Sequence[Match]) -> None:
    """Raises for sound files that no command reads, and says what does."""
    kind, description = _kind_of(files)
    if kind not in ("", "tfrecord", "csv", *_BY_KIND):
        raise errors.InvalidArgumentError(
            f"this command does not read the file, which looks like {description}",
            path=without_credentials(max(files, key=lambda file: file.size).name),
        )


def _kind_of(files: Sequence[Match]) -> tuple[str, str]:
    """Goes by the largest file, since the small ones that a glob matches are often metadata.

    A pipe has no size, and cannot be read twice, so its kind is not known.
    """
    largest = max(files, key=lambda file: file.size, default=None)
    if largest and largest.size:
        with contextlib.suppress(errors.Error):  # reading it will fail again, in its turn
            kind, _, description = _native.identify(largest.name)
            # One column, a title or another encoding leaves only the name to go by.
            is_csv = kind in ("", "text") and _CSV_NAME.search(without_credentials(largest.name))
            return "csv" if is_csv else kind, description
    return "", ""
