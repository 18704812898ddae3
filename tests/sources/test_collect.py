"""`collect` keeps columns, and gives back the very rows that it was given."""

import pickle

import numpy as np
import pytest
from growth import measures_memory, restart_the_peak, status_mb
from support import ID, numbers, run, write_shards

import feedline as fl

COUNT = 3000  # several chunks
ROWS = {
    "alike": lambda i: {"x": np.full((2, 3), i), "pair": (b"%d" % i, np.float32(i)), "none": {}},
    "lengths": lambda i: {"x": np.full((i % 4, 2), i), "fixed": np.full(2, i), "id": i},
    "strings": lambda i: np.array([b"%d" % i] * (i % 3), object),
    "widths": lambda i: np.full((2, i % 4), i),
    "dtypes": lambda i: np.array(i, "int32" if i % 2 else "int64"),
    "order of keys": lambda i: {"a": i, "b": 0} if i % 7 else {"b": 0, "a": i},
    "one odd row": lambda i: (i,) if i == 2000 else {"a": i},
    "a late change": lambda i: np.full(2 if i < 2500 else 3, i),
    "ragged": lambda i: fl.Ragged(np.arange(i % 3 + 1), np.array([0, 1, i % 3 + 1])),
    "empty": lambda _: {},
}


def exactly(value):
    if isinstance(value, dict):
        return [(key, exactly(one)) for key, one in value.items()]
    if isinstance(value, tuple):
        return tuple(map(exactly, value))
    if isinstance(value, fl.Ragged):
        return "ragged", exactly(value.values), value.row_splits.tolist()
    if isinstance(value, bytes):
        return value
    return type(value), value.dtype, value.shape, value.tolist()


def outcome(stream):
    try:
        return list(map(exactly, stream))
    except fl.errors.InvalidArgumentError:
        return "refused"


def assert_same_rows_and_batches(stream):
    kept = stream.collect()
    for rows in kept, pickle.loads(pickle.dumps(kept)):
        assert list(map(exactly, rows)) == outcome(stream)
        for options in {}, {"dynamic_pad": True}:
            batches = fl.from_rows(rows).batch(700, **options)
            assert outcome(batches) == outcome(stream.batch(700, **options))


@pytest.mark.parametrize("kind", ROWS)
def test_rows_come_back_as_they_were(kind):
    assert_same_rows_and_batches(numbers(COUNT).map(lambda i: ROWS[kind](int(i))))


def test_what_is_of_variable_length_stays_so(tmp_path):
    spec = {**ID, "tokens": fl.VarLenFeature("int64")}
    stream = fl.read_tfrecords(write_shards(tmp_path, [COUNT])).parse_example(spec)
    assert_same_rows_and_batches(stream)
    assert_same_rows_and_batches(stream.map(lambda i: np.arange(i % 3), key="id"))


def test_writing_to_a_row_or_a_batch_changes_nothing():
    kept = fl.from_rows(np.ones((4, 2))).collect()
    kept[0][:] = 0
    for batch in fl.from_rows(kept).batch(4):
        batch[:] = 0
    assert np.all(list(kept))


def test_an_empty_stream():
    assert run(fl.from_rows(pickle.loads(pickle.dumps(numbers(3).take(0).collect())))) == []


@measures_memory
@pytest.mark.parametrize("change", [None, lambda x: np.arange(x % 3)], ids=["alike", "lengths"])
def test_small_rows_take_little_more_than_their_numbers(change):
    stream = fl.from_rows(dict.fromkeys("abcdefgh", np.arange(100_000, dtype=np.int32)))
    stream = stream.map(change, key="a") if change else stream
    before = restart_the_peak()
    kept = stream.collect(memory_limit=8 << 20, num_threads=1)
    assert status_mb("VmHWM") - before < 30
    assert len(kept) == 100_000
