"""`pack`, which makes shuffled shards of images or of JSON lines."""

import argparse
import contextlib
import glob
import gzip
import math
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from feedline import errors
from feedline._base.text import without_credentials
from feedline._io.files import match_filenames_once
from feedline._records.writer import MOST_SHARDS, ShardedWriter, TFRecordWriter
from feedline._sources.record_array import TFRecordArray
from feedline._sources.rows import slice_input_producer
from feedline._stream import Stream
from feedline.cli import _console as console
from feedline.cli._console import UsageError, counted, say
from feedline.cli._image_folder import list_images
from feedline.cli._json_records import Reader
from feedline.ops import ReadFile

_SHARD_BYTES = 256 << 20
_IMAGES_AT_ONCE = 32
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def register(commands: console.Commands) -> None:
    parser = console.add_command(commands, "pack", pack)
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a folder with a subfolder of images for each class; or files of JSON lines, "
        "of which - is standard input",
    )
    parser.add_argument("prefix", metavar="PREFIX", help="shards are named PREFIX-00000-of-00010")
    parser.add_argument(
        "--shards", type=console.integer(1, MOST_SHARDS), help="default: one for each 256 MiB"
    )
    parser.add_argument("--compression", type=str.lower, choices=("gzip", "zlib"))
    parser.add_argument("--seed", type=console.integer(0), default=0, help="default: 0")
    parser.add_argument("--no-shuffle", action="store_true", help="keep the order")
    console.add_json_flag(parser)


def pack(options: argparse.Namespace) -> int:
    """Make shuffled shards from a folder of images, or from JSON lines."""
    _check_prefix(options.prefix)
    if not any(map(os.path.isdir, options.sources)):
        result = _pack_lines(options)
    elif len(options.sources) == 1:
        result = _pack_images(options)
    else:
        raise UsageError("give one folder of images, or any number of files of JSON lines")
    (console.say_json if options.json else _print)(result)
    return 0


def _check_prefix(prefix: str) -> None:
    """Old shards beside the new ones would match the same glob."""
    if not os.path.basename(prefix) or os.path.isdir(prefix):
        raise UsageError(
            f"the prefix is a folder; add a name, as in {os.path.join(prefix, 'train')}"
        )
    if os.path.isfile(prefix):  # as after `pack *.jsonl`, which would leave out the last
        raise UsageError(f"the prefix comes last, but {prefix} is a file")
    with contextlib.suppress(errors.NotFoundError):
        folder, name = os.path.split(prefix)
        old = match_filenames_once(
            os.path.join(folder, glob.escape(name) + "-" + "[0-9]" * 5 + "*")
        )
        raise UsageError(f"{without_credentials(old[0])} exists; remove it, or change the prefix")


def _pack_images(options: argparse.Namespace) -> dict[str, Any]:
    root = Path(options.sources[0])
    folder = list_images(root)
    if not folder.images:
        raise errors.InvalidArgumentError(
            "there are no images here; each class needs a subfolder of them", path=str(root)
        )
    columns = {
        "image": [os.fsencode(path) for path, _ in folder.images],
        "label": [label for _, label in folder.images],
        "label_name": [os.fsencode(folder.classes[label]) for _, label in folder.images],
        "file_name": [os.fsencode(path.relative_to(root)) for path, _ in folder.images],
    }
    batches = _rows(columns, options).map(ReadFile(), key="image").batch(_IMAGES_AT_ONCE)
    size = sum(path.stat().st_size for path, _ in folder.images)
    with (
        _writer(options, size) as writer,
        console.progress_bar(len(folder.images), " images") as bar,
    ):
        for batch in batches:
            writer.write_batch(batch)
            bar.update(len(batch["label"]))
    result = _result(len(folder.images), writer)
    return {**result, "classes": folder.classes, "passed_over": folder.passed_over}


def _pack_lines(options: argparse.Namespace) -> dict[str, Any]:
    """Checks every line, and sets it aside in a file of records, which can be read in any order."""
    reader = Reader()
    with tempfile.TemporaryDirectory(prefix="feedline-") as scratch:
        spool = Path(scratch, "lines")
        with TFRecordWriter(spool, atomic=False) as lines, console.progress_bar(None, "B") as bar:
            for place, line in _lines(options.sources):
                try:
                    reader.record(line)
                except errors.InvalidArgumentError as error:
                    error.path = place
                    raise
                lines.write(line)
                bar.update(len(line))
        records = TFRecordArray(spool, cache_dir=scratch)
        if not len(records):
            raise errors.InvalidArgumentError("there are no JSON lines to pack")
        with (
            _writer(options, spool.stat().st_size) as writer,
            console.progress_bar(len(records), " lines") as bar,
        ):
            for line in _rows(records, options):
                writer.write(reader.record(line))
                bar.update()
        for key in sorted(reader.rounded):
            console.note(
                f"key {key!r}: numbers were rounded to float32, which holds 7 digits; "
                "to keep an ID or a time, write it as an integer on every line, or as a string"
            )
        return _result(len(records), writer)


def _lines(sources: list[str]) -> Iterator[tuple[str, bytes]]:
    """The lines that are not blank, each with its place."""
    for source in sources:
        for name in [source] if source == "-" else match_filenames_once(source):
            shown = "standard input" if name == "-" else name
            for number, line in enumerate(_lines_of(name), 1):
                if line.removeprefix(_BYTE_ORDER_MARK).strip():
                    yield f"{shown}, line {number}", line


def _lines_of(name: str) -> Iterator[bytes]:
    if "://" in name:
        raise UsageError("pack reads local files; pipe a remote one to its standard input")
    opener: Any = gzip.open if name.lower().endswith(".gz") else open
    try:
        with (
            contextlib.nullcontext(sys.stdin.buffer) if name == "-" else opener(name, "rb") as file
        ):
            for chunk in file:
                yield from chunk.splitlines()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise errors.DataLossError(f"the file is damaged: {error}", path=name) from None


def _rows(data: Any, options: argparse.Namespace) -> Stream:
    shuffle = not options.no_shuffle
    return slice_input_producer(data, num_epochs=1, shuffle=shuffle, seed=options.seed)


def _writer(options: argparse.Namespace, size: int) -> ShardedWriter:
    if "://" not in options.prefix:
        Path(options.prefix).parent.mkdir(parents=True, exist_ok=True)
    count = options.shards or min(math.ceil(size / _SHARD_BYTES), MOST_SHARDS)
    return ShardedWriter(options.prefix, num_shards=count, compression=options.compression)


def _result(records: int, writer: ShardedWriter) -> dict[str, Any]:
    return {"records": records, "paths": list(map(without_credentials, writer.paths))}


def _print(result: dict[str, Any]) -> None:
    paths = result["paths"]
    names = paths[0] if len(paths) == 1 else f"{paths[0]} to {paths[-1]}"
    say(f"wrote {counted(result['records'], 'record')} in {counted(len(paths), 'shard')}: {names}")
    if classes := result.get("classes"):
        say(f"labels 0 to {len(classes) - 1}: {_first_of(classes)}")
    if reasons := result.get("passed_over"):
        details = [f"{count:,} {reason}" for reason, count in reasons.most_common()]
        say(f"passed over {reasons.total():,}: {_first_of(details)}")


def _first_of(items: list[str]) -> str:
    return ", ".join(items[:10]) + ", ..." * (len(items) > 10)
