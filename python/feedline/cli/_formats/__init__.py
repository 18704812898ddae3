"""The kinds of files that the commands take, each in a module, and telling them by content."""

from collections.abc import Sequence

from feedline import _native, errors
from feedline._io.files import Match
from feedline.cli._formats.base import Format
from feedline.cli._formats.json_lines import JsonLines
from feedline.cli._formats.tables import Tables
from feedline.cli._formats.tars import Tars
from feedline.cli._formats.tfrecords import TFRecords

__all__ = ["Format", "TFRecords", "format_of"]

_BY_KIND: dict[str, type[Format]] = {
    "tar": Tars,
    "json": JsonLines,
    "parquet": Tables,
    "arrow": Tables,
}


def format_of(files: Sequence[Match]) -> Format:
    """Goes by the largest file, since the small ones that a glob matches are often metadata.

    Anything else is taken for TFRecords, whose reader then says what it looks like. So is a pipe,
    which has no size, and cannot be read twice.
    """
    largest = max(files, key=lambda file: file.size, default=None)
    try:
        kind = _native.identify(largest.name)[0] if largest and largest.size else ""
    except errors.Error:  # reading it will fail again, at its place among the files
        kind = ""
    return _BY_KIND.get(kind, TFRecords)()
