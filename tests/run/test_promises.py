"""Repeatable output, errors in their place, work put off, and no GIL."""

import ctypes
import dataclasses
import hashlib
import json
import os
import pickle
import shutil
import threading
import time
import traceback

import numpy as np
import pytest
from chains import SPEC, jitter, random_chain
from support import ID, flip, numbers, run, until_error, write, write_shards

import feedline as fl
from feedline._run.stats import gather_stats

THREADS = (1, 2, 16)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("shards"), [200, 0, 33, 1, 150])


@pytest.mark.parametrize("seed", range(25))
def test_output_is_the_same_on_any_number_of_threads(files, seed):
    stream = random_chain(seed, files)
    expected = run(stream, num_threads=1, prefetch=1)
    assert expected
    assert run(stream, num_threads=2, memory_limit=400_000) == expected
    assert run(stream, num_threads=16, prefetch=9) == expected


def test_output_does_not_depend_on_the_folder_or_on_pickling(files, tmp_path):
    def recipe(paths):
        records = fl.read_tfrecords(paths, shuffle=True, seed=0).parse_example(SPEC)
        return records.map(fl.ops.Cast("int32"), key="id").random_map(jitter, "id").shuffle(20)

    moved = recipe([shutil.copy(file, tmp_path) for file in files])
    assert run(pickle.loads(pickle.dumps(moved))) == run(recipe(files))


@pytest.mark.parametrize("change", [lambda s: s, lambda s: s.map(dict), lambda s: s.filter(len)])
def test_errors_keep_their_place(tmp_path, change):
    rows = [{"id": i} if i not in (700, 705) else {"other": 1} for i in range(1000)]
    parsed = change(fl.read_tfrecords(write(tmp_path / "a", rows), seed=0).parse_example(ID))
    for threads in THREADS:
        batches, error = until_error(parsed.batch(64), num_threads=threads)
        assert (len(batches), error.record) == (10, 700)
        assert len(until_error(parsed, num_threads=threads)[0]) == 700
    shuffled = [
        until_error(parsed.shuffle_batch(8, min_after_dequeue=50), num_threads=n) for n in THREADS
    ]
    assert all(
        (batches, str(error)) == (shuffled[0][0], str(shuffled[0][1]))
        for batches, error in shuffled
    )


def test_a_callable_s_exception_comes_as_itself_again_and_again(files):
    def fails_at_five(row):
        if row["id"] == 5:
            raise KeyError("five")
        return row

    feed = fl.read_tfrecords(files).parse_example(ID).map(fails_at_five).start()
    assert len([next(feed) for _ in range(5)]) == 5
    for _ in range(3):
        with pytest.raises(KeyError, match="five") as caught:
            next(feed)
        assert [frame.name for frame in traceback.extract_tb(caught.tb)].count("fails_at_five") == 1
        (note,) = caught.value.__notes__
        assert f"{files[0]}, record 5" in note


def test_stop_iteration_in_a_callable_is_not_the_end():
    _, error = until_error(numbers(3).map(lambda x: next(iter(()))))
    assert isinstance(error.__cause__, StopIteration)


def test_what_is_passed_over_is_not_decoded_and_raises_nothing(tmp_path):
    path = write(tmp_path / "a", [b"\xff", b"damaged", {"id": 2}, {"id": 3}])
    flip(path, 17 + 14)
    seen = []
    for records in (
        fl.read_tfrecords(path),
        fl.slice_input_producer(fl.TFRecordArray(path), num_epochs=1, shuffle=False),
    ):
        stream = records.parse_example(ID).map(lambda x: seen.append(x) or x, key="id")
        assert run(stream.skip(2).take(1)) == [{"id": 2}]
        assert run(stream.shard(3, 4)) == [{"id": 3}]
        assert run(stream.batch(4, remainder="drop").take(1).split_batches(2, 4)) == [{"id": [2]}]
    assert seen == [2, 3, 2] * 2


def test_a_native_stream_runs_while_the_gil_is_held(tmp_path):
    """A write to a pipe keeps the GIL, and ends only once the stream has worked through it."""
    with open(write(tmp_path / "a", [{"id": 7, "filler": bytes(1000)}] * 1000), "rb") as file:
        contents = file.read() * 40
    os.mkfifo(pipe := tmp_path / "pipe")
    rows = fl.read_tfrecords(pipe).parse_example(ID).skip_errors().map(fl.ops.Cast("f4"), key="id")
    with rows.batch(50).unbatch().skip(39_999).start(memory_limit=10 << 20) as feed:
        with open(pipe, "wb") as end:
            assert ctypes.PyDLL(None).write(end.fileno(), contents, len(contents)) == len(contents)
        assert list(feed) == [{"id": 7}]


def test_a_timeout_loses_nothing():
    gate = threading.Event()
    with numbers(3).map(lambda x: gate.wait(30) and x).start() as feed:
        with pytest.raises(fl.errors.DeadlineExceededError):
            feed.get(timeout=0.01)
        gate.set()
        assert [feed.get() for _ in range(3)] == [0, 1, 2]
        with pytest.raises(fl.errors.OutOfRangeError):
            feed.get()
    assert list(feed) == []


def test_a_closed_feed_is_cancelled_and_keeps_its_state():
    with numbers(9).start() as feed:
        next(feed)
    with pytest.raises(fl.errors.CancelledError):
        next(feed)
    assert run(numbers(9), state=feed.state_dict()) == list(range(1, 9))


def test_read_ahead_yields_to_the_memory_limit():
    made = []
    stream = numbers(100).map(lambda x: made.append(x) or np.zeros(1 << 20, "u1"))
    with stream.start(num_threads=8, prefetch=50, memory_limit=5 << 20) as feed:
        for taken, element in enumerate(feed, 1):
            hashlib.sha3_512(element)  # slower than the feed, and without the GIL
            assert len(made) - taken <= 5


def test_a_pool_that_cannot_fit_says_how_many_would(tmp_path):
    records = fl.read_tfrecords(write(tmp_path / "a", [bytes(9920)] * 50), num_epochs=None)
    _, error = until_error(records.shuffle(1000), memory_limit=1_000_000)
    assert isinstance(error, fl.errors.ResourceExhaustedError)
    assert "about 100 elements would" in str(error)
    assert len(run(records.shuffle(100).take(5), memory_limit=1_000_000)) == 5


def test_stats_name_the_slow_step(files):
    stream = fl.read_tfrecords(files).parse_example(ID).map(lambda x: time.sleep(0.001) or x)
    with stream.batch(32).start(num_threads=1) as feed:
        list(feed)
    stats = feed.stats()
    assert [step.elements for step in stats.steps] == [5, 384, 384, 384, 12]
    assert stats.steps[3].busy_seconds > 0.384
    assert stats.advice.startswith("map(<lambda>) takes most")
    assert stats.advice in str(stats)
    assert json.loads(json.dumps(dataclasses.asdict(stats)))["skipped"] == 0


def test_stats_count_the_making_of_python_objects():
    with numbers(10).start() as feed:
        list(feed)
    counters = feed._counters()
    assert counters["converting_ns"] > 0
    stats = gather_stats(feed._labels, {**counters, "converting_ns": 1e12}, 1000, 1)
    assert stats.consumer_wait_seconds >= 1000
    assert stats.advice.startswith("Making Python objects")


def test_stats_say_when_the_feed_keeps_up():
    with numbers(100_000).shuffle(100).start() as feed:
        next(feed)
        stats = gather_stats(feed._labels, feed._counters(), elapsed=1e6, num_threads=1)
    assert "keeps up" in stats.advice
    assert stats.steps[1].bytes_held > 0
