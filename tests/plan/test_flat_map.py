"""`flat_map` takes each child as it comes, and only as fast as memory allows."""

import itertools
import sqlite3
import time

import numpy as np
import pytest
from growth import MB, assert_stays_within, measures_memory
from support import assert_resumes, numbers, run, until_error

import feedline as fl


def test_a_child_is_taken_before_the_function_changes_it():
    def windows(row):
        tokens = row["tokens"]
        for start in 0, 2, 4:
            row["tokens"] = tokens[start : start + 2]
            yield row

    def refills(_):
        buffer = np.zeros(1, int)
        return (buffer for buffer[0] in range(3))

    rows = fl.slice_input_producer({"tokens": np.arange(6)[None]}, num_epochs=1)
    assert run(rows.flat_map(windows)) == [{"tokens": pair} for pair in ([0, 1], [2, 3], [4, 5])]
    assert run(rows.flat_map(refills)) == [[0], [1], [2]]


def test_a_function_need_not_end():
    assert run(numbers(5).flat_map(itertools.count).take(100_000)) == list(range(100_000))


def test_a_slow_function_s_children_flow():
    def slowly(_):
        for child in itertools.count():
            yield child
            time.sleep(0.02)

    with numbers(1).flat_map(slowly).start() as feed:
        assert [feed.get(timeout=20) for _ in range(3)] == [0, 1, 2]


def fails_at_last(number):
    yield from (np.full(300, 10 * number + i) for i in range(7))
    raise KeyError(number)


@pytest.mark.parametrize("memory_limit", [None, 30_000])
def test_children_ahead_of_an_error_are_delivered_wherever_runs_are_cut(memory_limit):
    stream = numbers(4).flat_map(fails_at_last).map(lambda child: child[0])
    delivered, error = until_error(stream, memory_limit=memory_limit)
    assert (delivered, error.args, error.__notes__) == (
        list(range(7)),
        (0,),
        ["While feedline worked on record 0"],
    )
    expected = [10 * number + i for number in range(4) for i in range(7)]
    assert run(stream.skip_errors(), memory_limit=memory_limit) == expected


def test_it_resumes_inside_a_long_run_and_after_an_error():
    stream = numbers(3).flat_map(lambda x: iter(range(70_000))).batch(20_000)
    assert assert_resumes(stream.map(np.sum))
    assert assert_resumes(numbers(4).flat_map(fails_at_last).skip_errors())


def test_a_generator_stays_on_its_thread():
    def counted(_):
        database = sqlite3.connect(":memory:")  # which refuses any other thread
        for i in range(200):
            yield np.full(100, database.execute("select ?", [i]).fetchone()[0])
        database.close()

    children = run(numbers(6).flat_map(counted), num_threads=4, memory_limit=100_000)
    assert [child[0] for child in children] == list(range(200)) * 6


@measures_memory
@pytest.mark.parametrize("num_threads", [1, 32])
def test_memory(num_threads):
    stream = numbers(99).flat_map(lambda _: (np.ones(MB, np.uint8) for _ in range(300)))
    assert_stays_within(stream, 400, num_threads=num_threads)
