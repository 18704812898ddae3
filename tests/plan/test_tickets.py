"""Stages that pass runs of tickets give the batches of those that pass single items."""

import zlib

import numpy as np
import pytest
from support import plain, write

import feedline as fl


def records(tmp_path):
    """Tiny ones get a box, and the others an annex."""
    sizes = np.random.default_rng(0).integers(1, 1500, (5, 400))
    for file, row in enumerate(sizes):
        write(
            tmp_path / f"{file}.rec",
            [b"%d %d" % (file, i) + bytes(n) for i, n in enumerate(row[file * 70 :])],
        )
    return fl.read_tfrecords(
        f"{tmp_path}/*.rec", num_epochs=3, shuffle=True, seed=0, cycle_length=3
    )


def rows(_):
    return fl.from_rows(np.arange(77), num_epochs=40, shuffle=True, seed=0)


def without_tickets(stream):
    return fl.split(stream, [1], seed=0)[0]


def drawn(value, rng):
    return {"value": value, "draw": rng.integers(1 << 60)}


@pytest.mark.parametrize("source", [records, rows])
@pytest.mark.parametrize("pools", [(), (1,), (30,), (700, 9)])
@pytest.mark.parametrize("size", [1, 8, 200])
def test_batches_are_those_of_single_items(tmp_path, source, pools, size):
    def batches(stream):
        for pool in pools:
            stream = stream.shuffle(pool)
        return [plain(batch) for batch in stream.random_map(drawn).batch(size)]

    assert batches(source(tmp_path)) == batches(without_tickets(source(tmp_path)))


def fails_now_and_then(value):
    return value if zlib.crc32(bytes(value)) % 9 else 1 // 0


KEEPING = {
    "take": lambda s: s.take(1500),
    "skip": lambda s: s.skip(9),
    "shard": lambda s: s.shard(1, 3),
    "skip_errors": lambda s: s.map(fails_now_and_then).skip_errors(None),
    "mix": lambda s: fl.mix([s, fl.mix([s.shuffle(9).take(99), s.map(np.copy)])]),
    "concatenate": lambda s: fl.concatenate([s.take(99), s.map(np.copy)]),
}


@pytest.mark.parametrize("source", [records, rows])
@pytest.mark.parametrize("stage", KEEPING)
def test_these_stages_keep_the_tickets(tmp_path, source, stage):
    def outcome(stream):
        with KEEPING[stage](stream).shuffle(30).random_map(drawn).batch(64).start() as feed:
            batches = [plain(batch) for batch in feed]
            return batches, {step.name: step for step in feed.stats().steps}["shuffle(30)"]

    batches, pool = outcome(source(tmp_path))
    assert batches == outcome(without_tickets(source(tmp_path)))[0]
    assert pool.as_tickets >= pool.elements - len(batches) > 0  # but for the first of each batch


def test_all_ranks_save_one_state(tmp_path):
    """A rank takes its own rows in runs, and passes over the others one by one."""
    stream = records(tmp_path).shuffle(150).batch(96, remainder="drop")
    with stream.split_batches(0, 3).start() as first, stream.split_batches(2, 3).start() as last:
        for _ in zip(first, last, strict=True):
            assert first.state_dict() == last.state_dict()
