"""The first half of `pack` for JSON lines: from the lines to one file of Examples."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.files import match_files
from feedline._records.writer import TFRecordWriter
from feedline.cli._watching import watched


class _Source(NamedTuple):
    path: str
    shown: str
    size: int


def write_examples(patterns: Sequence[str], scratch: Path, *, may_round: bool) -> Path:
    """Checks every line, and sets it aside in a file that can be read in any order."""
    sources = list(_rereadable(patterns, scratch))
    maker, spool = _native.ExampleMaker(may_round), scratch / "examples"

    def convert(path: Path, progress: _native.ScanProgress) -> None:
        with TFRecordWriter(path, atomic=False) as examples:
            for source in sources:
                _pack_source(maker, source, examples, progress)

    size = sum(source.size for source in sources)
    watched(convert, [spool], size, threads=1)
    if maker.must_repeat():  # only now is the kind of each key known
        maker.settle()
        watched(convert, [spool], size, threads=1)
    return spool


def _pack_source(
    maker: _native.ExampleMaker,
    source: _Source,
    examples: TFRecordWriter,
    progress: _native.ScanProgress,
) -> None:
    kind, _, description = _native.identify(source.path)
    if kind in ("json_document", "csv"):
        reason = f"pack takes JSON lines, but this looks like {description}"
        raise errors.InvalidArgumentError(reason, path=source.shown)
    try:
        maker.pack_lines(source.path, examples._writer, progress)
    except errors.Error as error:
        if error.record is not None and error.path == without_credentials(source.path):
            error.path = f"{source.shown}, line {error.record + 1}"
            error.record = error.offset = None
        raise


def _rereadable(patterns: Sequence[str], scratch: Path) -> Iterator[_Source]:
    """Copies standard input and pipes, since the lines may have to be read twice."""

    def copied(pipe: BinaryIO, shown: str) -> _Source:
        path = scratch / f"pipe-{len(list(scratch.iterdir()))}"
        with path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        return _Source(str(path), shown, path.stat().st_size)

    for pattern in patterns:
        if pattern == "-":
            yield copied(sys.stdin.buffer, "standard input")
            continue
        for file in match_files(pattern):
            if "://" in file.name or Path(file.name).is_file():
                yield _Source(file.name, without_credentials(file.name), file.size)
            else:
                with open(file.name, "rb") as pipe:
                    yield copied(pipe, file.name)
