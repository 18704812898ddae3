"""Streams and loaders whose saved states are kept in tests/data/states.

Their recipes must never change. Run this file under a release to record that release's fixtures:

    python tests/helpers/released.py tests/data/states/long-N.json
"""

import json
import os
import sys
import tempfile

import numpy as np
from chains import SOURCES, STAGES, jitter, sometimes_fails
from support import ID, numbers, plain, write_shards

import feedline as fl
from feedline._loaders.epochs import EpochLoader

STEPS = 1000
RECORDED = 40


class PlainLoader(EpochLoader):
    def __init__(self, stream):
        super().__init__(stream, {})

    def _batches(self, feed):
        return ((batch, feed.state_dict) for batch in feed)


def draw(_, rng):
    return rng.integers(1 << 30)


def windows_by_reference(row):
    tokens = row["tokens"]
    for start in 0, 2, 4:
        row["tokens"] = tokens[start : start + 2]
        yield row


def fails_half_way(number):
    yield number
    yield 1 // int(number % 3)


def long_streams(folder):
    """Each gives more than STEPS + RECORDED elements."""
    files = write_shards(folder, [1300, 0, 700, 1, 1000])
    cycled = fl.read_tfrecords(files, num_epochs=None, shuffle=True, seed=2, cycle_length=3)
    parsed = cycled.parse_example({**ID, "tokens": fl.VarLenFeature("int64")})
    drawn = numbers(5000, seed=0).random_map(draw)
    padded = numbers(9000, seed=0).batch(4, remainder="drop", dynamic_pad=True)
    mapped = numbers(9000, seed=0).batch(4, remainder="drop").map(abs)
    tokens = {"tokens": np.arange(6000).reshape(-1, 6)}
    streams = {name: stage(parsed, 30) for name, stage in STAGES.items() if name != "mix"}
    return streams | {
        "indexed": SOURCES["indexed"](files).shuffle(50),
        "pool that drains": numbers(1050, seed=0).shuffle(300),
        "two pools": numbers(10**5, seed=1).shuffle(100).batch(3).shuffle(7),
        "mix of skip_errors": fl.mix([drawn.skip_errors(), drawn.skip_errors()], stop="all"),
        "mix of batches": fl.mix([drawn.batch(2), drawn.batch(2)]),
        "mix of mixes": fl.mix([fl.mix([parsed, parsed], [1, 3]), parsed]).random_map(jitter, "id"),
        "mix of names": fl.mix(
            [fl.string_input_producer(some, seed=0) for some in (files[:2], files[2:])]
        )
        .read(fl.TFRecordReader(), cycle_length=2)
        .parse_example(ID)
        .batch(9),
        "split after padding": padded.split_batches(1, 2).random_map(draw),
        "split after a map": mapped.split_batches(1, 2).random_map(draw),
        "split at the batch": drawn.batch(4, remainder="pad").split_batches(1, 2).random_map(draw),
        "flat_map by reference": fl.slice_input_producer(tokens, seed=0).flat_map(
            windows_by_reference
        ),
        "flat_map that fails": numbers(5000).flat_map(fails_half_way).skip_errors(None),
        "skip_errors with a limit": parsed.map(sometimes_fails).skip_errors(10_000).shuffle(9),
        "skip after a filter": numbers(10**5).filter(bool).skip(5000).shuffle(20),
    }


def loader_stream():
    branch = numbers(12, shuffle=True, seed=0).random_map(jitter).skip_errors()
    return fl.mix([branch, branch], stop="all").shuffle(5).batch(4)


def loader_states():
    """At the start, inside an epoch, at the last batch of one, and between two."""
    loader = PlainLoader(loader_stream())
    states = {"start": loader.state_dict()}
    list(loader)
    states["between"] = loader.state_dict()
    for step, _ in enumerate(loader):
        if step in (1, 5):
            states["inside" if step == 1 else "last"] = loader.state_dict()
    return states


def three_passes(loader):
    return [[plain(batch) for batch in loader] for _ in range(3)]


def record():
    fixtures = {"streams": {}, "loaders": {}}
    for name, stream in long_streams(".").items():
        with stream.start() as feed:
            for _ in range(STEPS):
                next(feed)
            state = feed.state_dict()
            following = [plain(next(feed)) for _ in range(RECORDED)]
        fixtures["streams"][name] = {"state": state, "next": following}
    for name, state in loader_states().items():
        loader = PlainLoader(loader_stream())
        loader.load_state_dict(state)
        fixtures["loaders"][name] = {"state": state, "next": three_passes(loader)}
    return fixtures


if __name__ == "__main__":
    with open(sys.argv[1], "w") as file, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(json.dumps(record(), separators=(",", ":")), file=file)
