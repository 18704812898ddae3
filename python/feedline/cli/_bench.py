"""`bench`, which measures a feed over the user's own files."""

import argparse
import dataclasses
import time

from feedline import ops
from feedline._run.feed import Feed
from feedline._stream import Stream
from feedline.cli import _console as console
from feedline.cli._inputs import Inputs, add_inputs, rereadable_inputs
from feedline.cli._inspect import look_into
from feedline.errors import DataLossError, InvalidArgumentError

_CROP = 224
_BATCH_BYTES = 16 << 20
_MOST_SECONDS = 3600


def register(commands: console.Commands) -> None:
    parser = console.add_command(commands, "bench", bench)
    add_inputs(parser)
    parser.add_argument("--seconds", type=seconds, default=3.0, help="default: 3")
    parser.add_argument(
        "--batch-size", type=console.integer(1, 2**20), help="default: 256, or fewer large records"
    )
    parser.add_argument("--threads", type=console.integer(1, 1024), help="default: all CPUs")
    parser.add_argument("--no-decode", action="store_true", help="leave images encoded")
    console.add_json_flag(parser)


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) <= _MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"must be above 0, and at most {_MOST_SECONDS}")
    return value


def bench(options: argparse.Namespace) -> int:
    """Feed batches from the files for a few seconds, and print the rate and the statistics."""
    stream, batch_size = _batches(rereadable_inputs(options), options)
    with stream.start(num_threads=options.threads) as feed:
        rate = batch_size * _batches_per_second(feed, options.seconds)
        stats = feed.stats()
    if options.json:
        result = {"records_per_second": rate, "batch_size": batch_size}
        console.say_json({**result, "stats": dataclasses.asdict(stats)})
    else:
        print(f"{rate:,.0f} records/s in batches of {batch_size}\n\n{stats}")
    return 0


def _batches(inputs: Inputs, options: argparse.Namespace) -> tuple[Stream, int]:
    """Parses every feature, and decodes and crops those that are one image."""
    found = look_into(inputs)
    if found.skipped:
        raise DataLossError("the files are damaged; `feedline verify` names every place")
    if not found.record_bytes.seen:
        raise InvalidArgumentError("the files hold no records")
    stream, images, dynamic_pad = inputs.format.workload(inputs.files, found)
    if images and not options.no_decode:
        stream = stream.map(ops.DecodeImage(empty=(1, 1)), ops.RandomResizedCrop(_CROP), key=images)
    size = options.batch_size or min(_BATCH_BYTES // (found.record_bytes.most + 1) + 1, 256)
    return stream.batch(size, dynamic_pad=dynamic_pad), size


def _batches_per_second(feed: Feed, duration: float) -> float:
    start, elapsed, batches = time.perf_counter(), 0.0, 0
    with console.progress_bar(duration, "s") as bar:
        while elapsed < duration:
            next(feed)
            batches += 1
            elapsed = time.perf_counter() - start
            bar.update(min(elapsed, duration) - bar.n)
    return batches / elapsed
