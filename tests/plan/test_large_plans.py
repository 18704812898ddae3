"""Plans of very many streams or stages."""

import os
import pickle

import numpy as np
import pytest
from growth import assert_stays_within, measures_memory
from released import PlainLoader
from support import assert_resumes, numbers, run

import feedline as fl
from feedline._io import files


def thread_count():
    return len(os.listdir("/proc/self/task"))


def needing_values(index):
    rows = numbers(50, num_epochs=None, seed=index).skip_errors().filter(np.isfinite)
    return rows.batch(2).unbatch().batch(2)


@pytest.mark.parametrize(
    "joined",
    [
        lambda: fl.mix(list(map(needing_values, range(200)))),
        lambda: fl.lanes(lambda index, _: needing_values(index), 200),
    ],
    ids=["mix", "lanes"],
)
def test_threads_do_not_grow_with_the_streams(joined):
    before = thread_count()
    with joined().take(10**9).start(num_threads=2) as feed:
        for _ in range(30):
            next(feed)
        assert thread_count() - before <= 3


@measures_memory
def test_nor_does_memory(tmp_path):
    (tmp_path / "data").write_text("a\n" * 100)
    streams = [fl.read_lines(tmp_path / "data", num_epochs=None).skip_errors() for _ in range(1000)]
    assert_stays_within(fl.mix(streams).batch(256), 20, num_threads=2)


@measures_memory
def test_lanes_share_the_weights_of_their_rows():
    zeros, weights = np.zeros(1_000_000, np.uint8), np.ones(1_000_000)

    def lane(index, count):
        rows = fl.from_rows(zeros, weights=weights, num_epochs=None, seed=0)
        return rows.shard(index, count).batch(8)

    assert_stays_within(fl.lanes(lane, 32), 1)


def test_lanes_list_their_files_once(tmp_path, monkeypatch):
    for number in range(8):
        (tmp_path / f"{number}.txt").write_text(f"{number}\n")
    listed, match = [], files._match_local
    monkeypatch.setattr(files, "_match_local", lambda name: listed.append(name) or match(name))
    stream = fl.lanes(lambda i, n: fl.read_lines(tmp_path / "*", shard=(i, n)).map(int).batch(1), 8)
    assert (run(stream), len(listed)) == ([list(range(8))], 1)


def test_a_thousand_chained_concatenations():
    stream = numbers(1)
    for _ in range(1000):
        stream = fl.concatenate([stream, numbers(2)])
    stream = pickle.loads(pickle.dumps(stream))
    assert len(stream) == len(assert_resumes(stream, every=900)) == len(list(PlainLoader(stream)))


def test_too_long_a_chain_is_refused():
    stream = numbers(1)
    for _ in range(248):
        stream = stream.filter(np.isfinite)
    assert assert_resumes(stream.map(abs)) == [0]
    with pytest.raises(ValueError, match="250 stages in a row"):
        stream.map(abs).map(abs).start()
