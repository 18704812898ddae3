"""Seeded random chains of stages, over elements {"id", "tokens"}."""

import random

import numpy as np
from support import ID

import feedline as fl

SPEC = {**ID, "tokens": fl.VarLenFeature("int64")}


def jitter(number, rng):
    return number + 1000 * rng.integers(100)


def sometimes_fails(row):
    return row | {"id": row["id"] + 0 // int(row["id"] % 7)}


def relabel(packed):
    return {"id": packed["tokens"].sum(), "tokens": packed["tokens"]}


STAGES = {
    "map": lambda s, n: s.map(fl.ops.Cast("int64"), key="id"),
    "random_map": lambda s, n: s.random_map(jitter, key="id"),
    "filter": lambda s, n: s.filter(lambda row: row["id"] % (n + 1)),
    "flat_map": lambda s, n: s.flat_map(lambda row: [row] * (row["id"] % 3)),
    "unbatch": lambda s, n: s.batch(n, ragged="tokens").unbatch(),
    "skip_errors": lambda s, n: s.map(sometimes_fails).skip_errors(None),
    "shuffle": lambda s, n: s.shuffle(n),
    "large_shuffle": lambda s, n: s.shuffle(50 * n),
    "bucket": lambda s, n: s.bucket_by_length("tokens", [1, 3], [n, 2, 5]).unbatch(),
    "pack": lambda s, n: s.pack("tokens", n + 1).map(relabel),
    "skipped_in_pack": lambda s, n: (
        s.map(sometimes_fails).pack("tokens", 9).skip_errors(None).map(relabel)
    ),
    "skipped_in_bucket": lambda s, n: (
        s.map(sometimes_fails).bucket_by_length("tokens", [2], n).skip_errors(None).unbatch()
    ),
    "overlap": lambda s, n: s.pack("tokens", n + 3, overlap=n).map(relabel),
    "whole": lambda s, n: s.pack("tokens", n + 2, whole=True).map(relabel),
    "skipped_in_whole": lambda s, n: (
        s.map(sometimes_fails).pack("tokens", 9, whole=True).skip_errors(None).map(relabel)
    ),
    "keys": lambda s, n: s.rename({"old": "id"}).select("old", "tokens").rename({"id": "old"}),
    "schedule": lambda s, n: fl.mix(
        [s, s.take(9)], {0: [1, 0], 2 * n: [0, 1], 20 * n: [n, 1]}, stop="all"
    ),
    "concatenate": lambda s, n: fl.concatenate([s.take(n), s]),
    "zip": lambda s, n: (
        fl.zip_streams({"a": s, "b": s.skip(n)})
        .select("a/id", "b/tokens")
        .rename({"id": "a/id", "tokens": "b/tokens"})
    ),
    "lanes": lambda s, n: fl.lanes(
        lambda i, count: s.shuffle(2).batch(n, ragged="tokens"), 2
    ).unbatch(),
    "take": lambda s, n: s.take(40 * n),
    "skip": lambda s, n: s.skip(n),
    "shard": lambda s, n: s.shard(n % 2, 2),
    "mix": lambda s, n: fl.mix([s, s.take(9)], [n, 1], stop="all"),
}

SOURCES = {
    "files": lambda files: fl.read_tfrecords(files, num_epochs=2, seed=1).parse_example(SPEC),
    "cycled": lambda files: fl.read_tfrecords(
        files, num_epochs=2, shuffle=True, seed=2, cycle_length=3
    ).parse_example(SPEC),
    "indexed": lambda files: fl.slice_input_producer(
        fl.TFRecordArray(files), num_epochs=2, seed=3
    ).parse_example(SPEC),
    "generator": lambda files: fl.from_generator(
        lambda: ({"id": i, "tokens": np.full(i % 5, i)} for i in range(60)), seed=4
    ),
}


def random_chain(seed, files):
    rng = random.Random(seed)
    stream = SOURCES[rng.choice(list(SOURCES))](files)
    for name in rng.choices(list(STAGES), k=rng.randint(2, 5)):
        stream = STAGES[name](stream, rng.randint(1, 4))
    return stream.batch(3, ragged="tokens") if rng.random() < 0.5 else stream
