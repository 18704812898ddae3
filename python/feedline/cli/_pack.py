"""`pack`, which makes shuffled shards of images, JSON lines or tables."""

import argparse
import functools
import math
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from feedline import errors
from feedline._base.arguments import COMPRESSIONS
from feedline._base.text import without_credentials
from feedline._io.shard_sets import ShardSet
from feedline._io.storage import Storage
from feedline._records.writer import MOST_SHARDS, ShardedWriter
from feedline._sources.record_array import TFRecordArray
from feedline._sources.rows import slice_input_producer
from feedline._stream import Stream
from feedline.cli import _console as console
from feedline.cli._console import UsageError, counted, say
from feedline.cli._formats.csv import add_csv_flags
from feedline.cli._image_folder import list_images
from feedline.cli._images import rotation_advice
from feedline.cli._media_folder import list_media, main_kind_in
from feedline.cli._media_kinds import MediaKind
from feedline.cli._pack_csv import csv_writer
from feedline.cli._pack_lines import write_examples
from feedline.cli._pack_tables import tables_in, write_rows
from feedline.ops import ReadFile

_SHARD_BYTES = 256 << 20
_IMAGES_AT_ONCE = 32
_LINES_AT_ONCE = 1024


def register(commands: console.Commands) -> None:
    parser = console.add_command(commands, "pack", pack)
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a folder with a subfolder of images, sounds or videos for each class; Parquet "
        "files or folders; CSV files; or files of JSON lines, of which - is standard input",
    )
    parser.add_argument("prefix", metavar="PREFIX", help="shards are named PREFIX-00000-of-00010")
    parser.add_argument(
        "--shards", type=console.integer(1, MOST_SHARDS), help="default: one for each 256 MiB"
    )
    parser.add_argument("--compression", type=str.lower, choices=COMPRESSIONS)
    parser.add_argument("--seed", type=console.integer(0), default=0, help="default: 0")
    parser.add_argument("--no-shuffle", action="store_true", help="keep the order")
    parser.add_argument(
        "--round", action="store_true", help="let float32 round numbers above 16,777,216"
    )
    add_csv_flags(parser)
    console.add_json_flag(parser)


def pack(options: argparse.Namespace) -> int:
    """Make shuffled shards from a folder of images, sounds or videos, JSON lines or a table."""
    _check_prefix(options.prefix)
    if tables := tables_in(options.sources):
        result = _pack_examples(options, functools.partial(write_rows, tables), "rows")
    elif write_csv := csv_writer(options):
        result = _pack_examples(options, write_csv, "rows")
    elif not any(map(os.path.isdir, options.sources)):
        lines = functools.partial(write_examples, options.sources)
        result = _pack_examples(options, lines, "JSON lines")
    elif len(options.sources) == 1:
        kind = main_kind_in(Path(options.sources[0]))
        result = _pack_media(options, kind) if kind else _pack_images(options)
    else:
        raise UsageError("give one folder of images, or any number of files of JSON lines")
    (console.say_json if options.json else _print)(result)
    return 0


def _check_prefix(prefix: str) -> None:
    """A slip on a command line must not replace a data set."""
    if not os.path.basename(prefix) or os.path.isdir(prefix):
        raise UsageError(
            f"the prefix is a folder; add a name, as in {os.path.join(prefix, 'train')}"
        )
    if os.path.isfile(prefix):  # as after `pack *.jsonl`, which would leave out the last
        raise UsageError(f"the prefix comes last, but {prefix} is a file")
    if old := ShardSet(prefix, Storage()).base_names():
        first = without_credentials(os.path.join(os.path.dirname(prefix), old[0]))
        raise UsageError(f"{first} exists; remove it, or change the prefix")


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
    if folder.rotated:
        console.note(rotation_advice(folder.rotated, len(folder.images)))
    counts = {"passed_over": folder.passed_over, "rotated": folder.rotated}
    return {**result, "classes": folder.classes, **counts}


def _pack_media(options: argparse.Namespace, kind: MediaKind) -> dict[str, Any]:
    folder = list_media(Path(options.sources[0]), kind)
    if not (paths := folder.columns[kind.key]):
        raise errors.InvalidArgumentError(
            f"there are no {kind.noun}s here; each class needs a subfolder of them",
            path=options.sources[0],
        )
    with (
        _writer(options, sum(map(os.path.getsize, paths))) as writer,
        console.progress_bar(len(paths), f" {kind.noun}s") as bar,
    ):
        for batch in _rows(folder.columns, options).map(ReadFile(), key=kind.key).batch(1):
            writer.write_batch(batch)
            bar.update()
    counts = {"classes": folder.classes, "passed_over": folder.passed_over}
    return {**_result(len(paths), writer), **counts}


def _pack_examples(
    options: argparse.Namespace, set_aside: Callable[..., Path], noun: str
) -> dict[str, Any]:
    """`set_aside` writes all the Examples to one file in a folder."""
    with tempfile.TemporaryDirectory(prefix="feedline-") as scratch:
        spool = set_aside(Path(scratch), may_round=options.round)
        records = TFRecordArray(spool, cache_dir=scratch)
        if not len(records):
            raise errors.InvalidArgumentError(f"there are no {noun} to pack")
        with (
            _writer(options, spool.stat().st_size) as writer,
            console.progress_bar(len(records), f" {noun}") as bar,
        ):
            for numbers in _rows(np.arange(len(records)), options).batch(_LINES_AT_ONCE):
                writer._writer.write_records(records._row_set(), numbers.tolist())
                bar.update(len(numbers))
        return _result(len(records), writer)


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
