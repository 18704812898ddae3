import logging

import numpy as np
import pytest
from support import ID, numbers, plain, run, until_error, write, write_shards

import feedline as fl
from feedline.errors import InvalidArgumentError


def of(*elements):
    return fl.from_generator(lambda: elements, seed=0)


def test_map_at_keys():
    stream = of({"a/b": 1, "a": {"c": (2, 3)}})
    assert run(stream.map(lambda x: x * 10, key=["a/b", "a/c/1"])) == [
        {"a/b": 10, "a": {"c": [2, 30]}}
    ]
    _, error = until_error(stream.map(abs, key="a/d"))
    assert error.key == "a/d"
    assert "it has 'a/b', 'a/c/0', 'a/c/1'" in str(error)


def test_any_object_may_pass_between_callables():
    assert run(of(3).map(lambda x: {int(x)}, len, fl.ops.Cast("float32"), lambda x: x / 2)) == [0.5]


def test_a_callable_may_write_to_its_argument():
    def bump(row):
        row += 1
        return True

    assert run(fl.slice_input_producer(np.zeros((2, 1)), num_epochs=1).filter(bump)) == [[0], [0]]


def test_random_draws_belong_to_the_element():
    def noise(x, rng):
        return rng.random()

    source = fl.slice_input_producer({"a": np.arange(20), "b": np.arange(20)}, num_epochs=2, seed=0)
    rows = run(source.random_map(noise, key=["a", "b"]))
    assert all(row["a"] == row["b"] for row in rows)
    assert len({row["a"] for row in rows}) == 40
    assert run(source.filter(lambda x: True).skip(7).random_map(noise, key=["a", "b"])) == rows[7:]
    assert all(
        row["a"] != row["b"] for row in run(source.random_map(noise, "a").random_map(noise, "b"))
    )


@pytest.mark.parametrize(
    ("remainder", "expected"),
    [
        ("keep", [{"x": [0, 1, 2]}, {"x": [3, 4]}]),
        ("drop", [{"x": [0, 1, 2]}]),
        ("pad", [{"x": [0, 1, 2], "valid": [1, 1, 1]}, {"x": [3, 4, 4], "valid": [1, 1, 0]}]),
    ],
)
def test_the_last_batch(remainder, expected):
    rows = fl.slice_input_producer({"x": np.arange(5)}, num_epochs=1, shuffle=False)
    for stream in (rows, rows.map(dict)):
        batches = stream.batch(3, remainder=remainder)
        assert run(batches) == expected
        assert len(batches) == len(expected)


def test_unequal_shapes_are_padded_ragged_or_refused():
    rows = of({"m": [[1, 2]], "s": ["a"]}, {"s": [], "m": [[3], [4]]})
    assert run(rows.batch(2, dynamic_pad=True)) == [
        {"m": [[[1, 2], [0, 0]], [[3, 0], [4, 0]]], "s": [["a"], [""]]}
    ]
    assert run(rows.batch(2, dynamic_pad=True, ragged="s"))[0]["s"] == [["a"], []]
    _, error = until_error(rows.batch(2))
    assert (type(error), error.record, error.key) == (InvalidArgumentError, 1, "m")
    assert "dynamic_pad" in str(error)
    assert "first axis" in str(until_error(rows.batch(2, ragged=["m", "s"]))[1])


@pytest.mark.parametrize(
    "other", [{"a": None}, {"b": 1}, {"a": 1, "b": 1}, {"a": "x"}, (1,), {"a": [1]}]
)
def test_rows_of_other_kinds_are_refused(other):
    _, error = until_error(of({"a": 1}, other).batch(2, dynamic_pad=True))
    assert (type(error), error.record) == (InvalidArgumentError, 1)


def test_variable_features_stay_ragged_unless_they_are_replaced(tmp_path):
    path = write(tmp_path / "a", [{"t": [1, 2]}] * 2)
    rows = fl.read_tfrecords(path).parse_example({"t": fl.VarLenFeature("int64")})
    for stream, kind in [
        (rows, fl.Ragged),
        (rows.map(fl.ops.Cast("int32"), key="t"), fl.Ragged),
        (rows.map(lambda row: {**row, "more": 1}), fl.Ragged),
        (rows.batch(2).unbatch(), fl.Ragged),
        (rows.map(fl.ops.PadOrTrim(2), key="t"), np.ndarray),
        (rows.map(lambda tokens: tokens[:2], key="t"), np.ndarray),
    ]:
        (batch,) = stream.batch(2)
        assert (type(batch["t"]), plain(batch["t"])) == (kind, [[1, 2]] * 2)
    assert run(rows.batch(1).batch(2)) == [{"t": [[[1, 2]], [[1, 2]]]}]


@pytest.mark.parametrize("width", [3, 5000, 40_000])
def test_batches_are_the_user_s_to_keep(width):
    data = np.arange(40 * width, dtype="i4").reshape(40, width)
    rows = fl.slice_input_producer({"a": data, "b": data}, num_epochs=1, shuffle=False)
    for stream in (
        rows,
        rows.map(fl.ops.Cast("i8"), key="a"),
        rows.map(lambda x: {"a": x["a"], "b": x["a"]}),
    ):
        batches = list(stream.batch(4))
        for batch in batches:
            assert all(one.flags.c_contiguous and one.flags.writeable for one in batch.values())
            batch["b"][:] = -1
        np.testing.assert_array_equal(np.concatenate([batch["a"] for batch in batches]), data)


def test_shuffle_mixes_within_its_pool():
    (order,) = numbers(50_000, seed=0).shuffle(1000).batch(50_000)
    assert (np.sort(order) == np.arange(50_000)).all()
    delay = np.arange(50_000) - order
    assert delay.min() >= -1000
    assert delay.max() <= 8000
    assert 900 < delay.std() < 1050  # an ordinary pool gives 1000
    assert run(numbers(5).shuffle(0)) == [0, 1, 2, 3, 4]
    assert sorted(run(numbers(5).shuffle(10**12))) == [0, 1, 2, 3, 4]


def test_take_skip_filter_and_flat_map():
    assert run(numbers(10).skip(2).filter(lambda x: x % 2).take(3)) == [3, 5, 7]
    assert run(numbers(3).skip(5)) == run(numbers(3).take(0)) == []
    assert run(numbers(4).flat_map(lambda x: [x] * x)) == [1, 2, 2, 3, 3, 3]
    assert run(numbers(7, num_epochs=None).skip(10**15).take(2)) == [6, 0]


def test_unbatch():
    episode = {"name": "e", "steps": {"x": [1, 2], "s": ["a", "b"]}}
    assert run(of(episode).unbatch(only="steps")) == [{"x": 1, "s": "a"}, {"x": 2, "s": "b"}]
    assert until_error(of(episode).unbatch())[1].key == "name"
    _, error = until_error(of({"a": [1], "b": [1, 2]}).unbatch())
    assert "'b': it has 2 rows, but those before it have 1" in str(error)


def test_buckets_hold_like_lengths():
    rows = of(*({"t": [n] * n} for n in [1, 5, 2, 3, 1, 9, 4]))
    assert run(rows.bucket_by_length("t", [3, 6], [2, 3, 1])) == [
        {"t": [[1, 0], [2, 2]]},
        {"t": [[9] * 9]},
        {"t": [[5] * 5, [3, 3, 3, 0, 0], [4, 4, 4, 4, 0]]},
        {"t": [[1]]},
    ]


def test_a_bucket_that_waits_too_long_goes_out_short():
    lengths = np.r_[2, np.ones(120_000, int)]
    rows = {"t": fl.Ragged(np.zeros(lengths.sum()), np.r_[0, lengths.cumsum()])}
    stream = fl.slice_input_producer(rows, num_epochs=1, shuffle=False)
    shapes = [batch["t"].shape for batch in stream.bucket_by_length("t", [2], 10_000)]
    assert shapes.index((1, 2)) == 9


def test_pack():
    rows = of(*({"t": tokens} for tokens in ([1, 2, 3], [], [4, 5, 6, 7, 8, 9], [10])))
    assert run(rows.pack("t", 4)) == [
        {"t": [1, 2, 3, 4], "segment_ids": [1, 1, 1, 2], "positions": [0, 1, 2, 0]},
        {"t": [5, 6, 7, 8], "segment_ids": [1, 1, 1, 1], "positions": [0, 1, 2, 3]},
        {"t": [9, 10, 0, 0], "segment_ids": [1, 2, 0, 0], "positions": [0, 0, 0, 0]},
    ]
    assert until_error(of({"t": [1]}, {"t": [1.5]}).pack("t", 4))[1].record == 1
    assert "expected a sequence" in str(until_error(of({"t": 1}).pack("t", 4))[1])


def test_skip_errors_logs_counts_and_has_a_limit(caplog):
    stream = numbers(10).map(lambda x: 6 // int(x % 3))
    with caplog.at_level(logging.WARNING, "feedline"), stream.skip_errors(4).start() as feed:
        assert list(feed) == [6, 3] * 3
    assert feed.stats().skipped == len(caplog.records) == 4
    assert "ZeroDivisionError" in caplog.messages[1]
    assert "record 3" in caplog.messages[1]
    elements, error = until_error(stream.skip_errors(2))
    assert (elements, type(error)) == ([6, 3] * 2, ZeroDivisionError)
    assert "limit=2" in error.__notes__[-1]


def test_skip_errors_reaches_through_other_stages(tmp_path):
    files = write_shards(tmp_path, [4, 4, 4])
    records = fl.read_tfrecords(files, seed=0)
    (tmp_path / "shard-001").unlink()
    stream = records.parse_example(ID).filter(lambda row: 1 // int(row["id"] - 2) < 9).shuffle(3)
    assert sorted(row["id"] for row in stream.skip_errors()) == [0, 1, 3, 8, 9, 10, 11]


def test_skip_errors_lets_a_request_to_exit_through():
    def leave(x):
        raise SystemExit(3)

    with pytest.raises(SystemExit):
        list(numbers(3).map(leave).skip_errors())


@pytest.mark.parametrize(
    "make",
    [
        lambda s: s.batch(0),
        lambda s: s.batch(2.0),
        lambda s: s.batch(2, remainder="fill"),
        lambda s: s.shuffle(-1),
        lambda s: s.take(None),
        lambda s: s.map(),
        lambda s: s.map(5),
        lambda s: s.map(fl.ops.Cast),
        lambda s: s.map(abs, key=0),
        lambda s: s.map(abs, key=["a", "a"]),
        lambda s: s.map(abs, masks="m"),
        lambda s: s.read(fl.TFRecordReader),
        lambda s: s.bucket_by_length("t", [3, 3], 1),
        lambda s: s.bucket_by_length("t", [3], [1]),
        lambda s: s.pack("positions", 3),
        lambda s: s.start(num_threads=0),
        lambda s: fl.mix([s, s], [1]),
        lambda s: fl.mix([s, s], [1, float("nan")]),
        lambda s: fl.mix(s),
        lambda s: fl.mix({s, s.skip(1)}),
        lambda s: fl.mix([s, s], "12"),
        lambda s: fl.mix([s, s], {0: 5, 1: 5}),
        lambda s: fl.from_generator(iter([1])),
        lambda s: numbers(3, num_epochs=0),
    ],
)
def test_wrong_arguments(make):
    with pytest.raises((TypeError, ValueError)):
        make(numbers(3))
