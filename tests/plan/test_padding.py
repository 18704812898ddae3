"""`pad_value`, and the arguments of buckets."""

import numpy as np
import pytest
from support import run, until_error

import feedline as fl

LENGTHS = [1, 3, 2, 6, 9, 1, 4]


def sequences():
    return fl.from_rows(
        [
            {"n": n, "x": np.full(n, n), "y": {"z": np.ones((n, 2), np.float16)}, "fixed": [7, 7]}
            for n in LENGTHS
        ],
        seed=0,
    )


def test_a_number_pads_all_and_a_dict_its_keys():
    two = sequences().take(2)
    (batch,) = run(two.batch(2, dynamic_pad=True, pad_value=-1))
    assert (batch["x"][0], batch["y"]["z"][0][1]) == ([1, -1, -1], [-1, -1])
    (batch,) = run(
        two.shuffle_batch(2, min_after_dequeue=1, dynamic_pad=True, pad_value={"y": 0.5})
    )
    assert (batch["x"][0], batch["y"]["z"][0][1]) == ([1, 0, 0], [0.5, 0.5])


@pytest.mark.parametrize(
    ("value", "message"),
    [(0.5, "key 'x': pad_value does not fit in int64"), ({"q": 1}, "pad_value.*'n', 'x'")],
)
def test_a_pad_value_that_does_not_fit(value, message):
    with pytest.raises(ValueError, match=message):
        run(sequences().batch(2, dynamic_pad=True, pad_value=value))


@pytest.mark.parametrize("key", ["x", "n"])
def test_buckets_of_one_shape(key):
    buckets = sequences().bucket_by_length(
        key, [4, 8], 2, pad_to_boundary=True, remainder="pad", pad_value={"x": -1, "y": 0}
    )
    batches = list(buckets)
    assert [one["x"].shape[1] for one in batches] == [3, 3, 7, 9]
    assert [one["y"]["z"].shape[1] for one in batches] == [3, 3, 7, 9]
    assert {one["fixed"].shape for one in batches} == {(2, 2)}
    assert (batches[1]["x"].tolist(), batches[3]["valid"].tolist()) == (
        [[2, 2, -1], [1, -1, -1]],
        [True, False],
    )
    assert [one["n"] for one in run(buckets.split_batches(1, 2))] == [[3], [1], [4], [9]]


def test_short_buckets_can_be_dropped():
    assert [
        one["n"] for one in run(sequences().bucket_by_length("n", [4, 8], 2, remainder="drop"))
    ] == [[1, 3], [2, 1], [6, 4]]


def test_what_waits_in_a_bucket_is_not_decoded():
    decoded = []
    rows = fl.from_rows({"n": LENGTHS, "audio": LENGTHS}).map(
        lambda n: decoded.append(n) or np.ones(n), key="audio"
    )
    assert len(run(rows.bucket_by_length("n", [4, 8], 2, remainder="drop").skip(1))) == 2
    assert sorted(decoded) == [1, 2, 4, 6]


def test_a_bucket_key_that_is_no_length():
    for bad in -1, -1.5, b"x":
        _, error = until_error(fl.from_rows([{"n": bad}]).bucket_by_length("n", [1], 2))
        assert (error.record, error.key) == (0, "n")


def test_a_key_with_a_pad_value_is_always_a_sequence():
    rows = fl.from_rows([{"t": [1, 1, 1], "target": [2, 2]}])
    (batch,) = run(
        rows.bucket_by_length("t", [5], 1, pad_to_boundary=True, pad_value={"target": 9})
    )
    assert batch == {"t": [[1, 1, 1, 0]], "target": [[2, 2, 9, 9]]}


@pytest.mark.parametrize("options", [{"dynamic_pad": True}, {"ragged": "b"}])
def test_an_array_without_rows_takes_the_dtype_of_the_others(options):
    (batch,) = fl.from_rows([{"b": np.zeros((0, 4))}, {"b": np.ones((1, 4), np.float32)}]).batch(
        2, **options
    )
    assert (batch["b"][1].dtype, batch["b"][1].tolist()) == (np.float32, [[1] * 4])
