"""A stream for every source and stage, and for each rule that version 3 changed.

Their states are kept in tests/data/states, so the recipes must never change. To record a release:

    python tests/helpers/released_kinds.py tests/data/states/kinds-N.json
"""

import hashlib
import itertools
import json
import os
import random
import sys
import tempfile
from pathlib import Path

import cases
import numpy as np
from chains import jitter, sometimes_fails
from released import PlainLoader, draw
from support import numbers, plain

import feedline as fl
from feedline import ops

RECORDED = 200  # elements after each state, at most
IN_PROCESSES = {"num_processes": 2}


def text_file(name, lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def own_folder(name):
    os.makedirs(folder := name.replace(" ", "_"), exist_ok=True)
    return folder


def records():
    return cases.SOURCES["read_tfrecords"](own_folder("records"))


def lines(**options):
    return fl.read_lines(text_file("lines", range(400)), **options).map(int)


def with_blanks():
    left = text_file("left", (i if i % 7 else "" for i in range(90)))
    right = text_file("right", (i if i % 5 else "" for i in range(90)))
    return fl.zip_streams([fl.read_lines(left).map(len), fl.read_lines(right).map(int)])


def one_base_name():
    files = [text_file(f"parts/{i}/data", range(20 * i, 20 * i + 20)) for i in range(9)]
    return fl.split(fl.read_lines(files), [0.5, 0.5], seed=0)[0].map(int)


def shared_draws():
    drawn = numbers(90, seed=0).random_map(draw)
    return fl.zip_streams([drawn, drawn])


def cropped_batches():
    images = np.arange(40 * 64, dtype=np.float32).reshape(40, 8, 8, 1)
    return fl.from_rows(images, seed=0).batch(2).map(ops.RandomCrop(2), ops.RandomFlip())


def lane(index, count, seed=0):
    rows = numbers(64, num_epochs=None, shuffle=seed is not None, seed=seed)
    return rows.shard(index, count).shuffle(4).random_map(draw).batch(2, remainder="drop")


def global_draw(_):
    return np.array([random.getrandbits(30), np.random.randint(1 << 30)])


def coin(_):
    return random.random() < 0.7


def some_draws(_):
    return (random.getrandbits(30) for _ in range(random.randrange(3)))


def both_draws(_, rng):
    return np.array([random.getrandbits(30), rng.integers(1 << 30)])


class DrawingDataset:
    def __len__(self):
        return 60

    def __getitem__(self, number):
        return np.array([number, random.getrandbits(30)])


def drawing_rows():
    return numbers(60, seed=0).shuffle(5).map(global_draw)


# Each is called in a folder of its own.
ON_THREADS = {
    **{
        f"source: {name}": lambda name=name: cases.SOURCES[name](own_folder(name)).select("id")
        for name in cases.SOURCES
        if name not in cases.RUNS_ONCE
    },
    **{
        f"stage: {name}": lambda name=name: cases.STAGES[name](records())
        for name in cases.STAGES
        if name != "with_source"
    },
    "with_source": lambda: records().with_source().select("source/record"),
    "whole files": lambda: (
        fl.string_input_producer([text_file(f"{i}.txt", range(i)) for i in range(9)], seed=0)
        .read(fl.WholeFileReader())
        .map(len)
    ),
    "fixed lengths": lambda: (
        fl.string_input_producer(text_file("fixed", range(100, 190)), seed=0)
        .read(fl.FixedLengthRecordReader(4), with_origin=True)
        .select("value")
        .map(int, key="value")
    ),
    "text lines": lambda: (
        fl.string_input_producer(text_file("text", range(90)), seed=0)
        .read(fl.TextLineReader(2))
        .map(int)
    ),
    "no seed": lambda: fl.mix([numbers(50, shuffle=True), lines().shuffle(9)], [1, 2]).random_map(
        jitter
    ),
    "later epoch": lambda: numbers(50, shuffle=True, seed=0).random_map(jitter).from_epoch(3),
    "weights": lambda: fl.from_rows(np.arange(90), weights=np.arange(90), seed=0),
    "view": lambda: fl.from_rows(fl.from_rows(np.arange(200)).collect()[150:20:-2]),
    "split of rows": lambda: fl.from_rows(fl.split(np.arange(200), [0.3, 0.7], seed=1)[0]),
    "mix with the default stop": lambda: fl.mix([numbers(900, seed=0), numbers(30, seed=0)]),
    "pool after shard": lambda: lines(seed=0, shard=(1, 4)).shuffle(9).random_map(jitter),
    "mix after shard": lambda: fl.mix([lines(seed=0, shard=(1, 4))] * 2, [1, 2]),
    "repeats under shard": lambda: fl.from_rows(np.arange(90), repeats=3, seed=0).shard(1, 2),
    "zip of blank lines": with_blanks,
    "zip of skip_errors": lambda: fl.zip_streams(
        [records().map(sometimes_fails).skip_errors(None).select("id"), numbers(90)]
    ),
    "zip of shared draws": shared_draws,
    "split of one base name": one_base_name,
    "image ops after batch": cropped_batches,
    "skip_errors after batch": lambda: (
        records().select("id").map(sometimes_fails).batch(3).skip_errors(None)
    ),
    "maps before a bucket": lambda: (
        records().map(ops.Cast("int32"), key="id").random_map(jitter, "id")
    ).bucket_by_length("tokens", [2], 2),
    "lanes": lambda: fl.lanes(lane, 4),
    "divided lanes": lambda: fl.lanes(lane, 4).take(90).split_batches(1, 2).random_map(draw),
    "divided lanes without a seed": lambda: fl.lanes(
        lambda i, count: (
            numbers(64, num_epochs=None).shard(i, count).random_map(draw).batch(2, remainder="drop")
        ),
        4,
    ).split_batches(0, 2),
    "chained concatenate": lambda: fl.concatenate(
        [fl.concatenate([numbers(20, seed=0), numbers(20, seed=0)]), numbers(20, seed=0)]
    ).random_map(jitter),
}

WITH_PROCESSES = {
    "map": drawing_rows,
    "maps and ops": lambda: drawing_rows().map(global_draw, abs, ops.Cast("int64"), global_draw),
    "random_map": lambda: drawing_rows().random_map(both_draws),
    "filter": lambda: drawing_rows().filter(coin).filter(coin).map(global_draw),
    "flat_map": lambda: drawing_rows().flat_map(some_draws).map(global_draw),
    "data sets": lambda: fl.from_rows((DrawingDataset(), DrawingDataset()), shuffle=True, seed=0),
    "mix": lambda: fl.mix([drawing_rows(), numbers(9, seed=0)], [9, 1], stop="all").map(
        global_draw
    ),
    "zip": lambda: fl.zip_streams([drawing_rows(), numbers(60, seed=1).map(global_draw)]),
    "bucket": lambda: (
        records().map(global_draw, key="id").bucket_by_length("tokens", [2], 2).map(global_draw)
    ),
    "lanes": lambda: (
        fl.lanes(lambda i, n: lane(i, n).map(global_draw), 4).split_batches(1, 2).map(global_draw)
    ),
    "split": lambda: drawing_rows().batch(4, remainder="drop").split_batches(1, 2).map(global_draw),
}

# The stream that saved a state, and one that goes on from it under `strict=False`.
CHANGED_PLANS = {
    "take": lambda new: numbers(500, seed=0).shuffle(9).take(90 if new else 60),
    "batch": lambda new: numbers(500, shuffle=True, seed=0).batch(5 if new else 3),
    "epochs": lambda new: lines(num_epochs=2 if new else 1, seed=0).shuffle(9),
    "weights": lambda new: fl.mix([lines(seed=0), numbers(500)], [1, 3 if new else 1]).shuffle(9),
    "schedule": lambda new: fl.mix([lines(seed=0), numbers(500)], {0: [1, 0], 9: [1, 2 + new]}),
    "added stream": lambda new: fl.mix([lines(seed=0)] * (2 + new), [1] * (2 + new)),
    "removed map": lambda new: lines(seed=0) if new else lines(seed=0).map(abs, ops.Cast("int32")),
    "removed take": lambda new: lines(seed=0) if new else lines(seed=0).take(60),
}

LOADERS = {
    "shuffled": lambda: numbers(40, shuffle=True, seed=0).random_map(jitter).batch(2),
    "endless": lambda: numbers(90, num_epochs=None, shuffle=True, seed=0).batch(2).take(20),
    "sharded": lambda: lines(seed=0, shard=(1, 4)).shuffle(9).batch(5),
    "lanes": lambda: fl.lanes(lane, 4).take(20).split_batches(1, 2),
}


def summary(elements):
    """How many there are, the first, and a digest of all."""
    some = [plain(one) for one in itertools.islice(elements, RECORDED)]
    text = json.dumps(some, sort_keys=True)
    return [len(some), text[:40], hashlib.sha256(text.encode()).hexdigest()[:16]]


def state_after(stream, steps, **options):
    with stream.start(**options) as feed:
        list(itertools.islice(feed, steps))
        return feed.state_dict()


def following(stream, state, **options):
    with stream.start(state=state, **options) as feed:
        return summary(feed)


def feed_case(stream, **options):
    state = state_after(stream, 4, **options)
    return {"state": state, "next": following(stream, state, **options)}


def changed_case(make):
    state = state_after(make(False), 4)
    return {"state": state, "next": following(make(True), state, strict=False)}


def twice_changed_case(make):
    """A state that was saved after a change of plan."""
    state = state_after(make(True), 3, state=state_after(make(False), 4), strict=False)
    return {"state": state, "next": following(make(True), state)}


def loader_case(make):
    loader = PlainLoader(make())
    list(loader)
    batches = iter(loader)
    list(itertools.islice(batches, 4))
    return {"state": loader.state_dict(), "next": summary(batches)}


def record():
    return {
        "threads": {name: feed_case(make()) for name, make in ON_THREADS.items()},
        "processes": {
            name: feed_case(make(), **IN_PROCESSES) for name, make in WITH_PROCESSES.items()
        },
        "changed": {name: changed_case(make) for name, make in CHANGED_PLANS.items()},
        "after a change": {name: twice_changed_case(make) for name, make in CHANGED_PLANS.items()},
        "loaders": {name: loader_case(make) for name, make in LOADERS.items()},
    }


if __name__ == "__main__":
    import released_kinds  # so that worker processes find the callables

    with open(sys.argv[1], "w") as file, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print(json.dumps(released_kinds.record(), separators=(",", ":")), file=file)
