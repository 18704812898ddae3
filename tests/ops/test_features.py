"""Hash, Lookup, Clip, Log1p and stack, against scikit-learn and NumPy."""

import itertools
import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_array_max_ulp
from support import run, until_error

import feedline as fl
from feedline import ops

DTYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
]


@pytest.mark.parametrize("buckets", [1, 7, 1_000_000, 2**32 - 1, 2**40])
def test_hash_is_that_of_scikit_learn(buckets):
    murmur = pytest.importorskip("sklearn.utils").murmurhash3_32
    rng = random.Random(buckets)
    words = ["".join(rng.choices("ab é€", k=size)) for size in range(40)]
    numbers = np.array([0, -1, 2**63 - 1, -(2**63)])
    for values in words, [word.encode() for word in words], numbers:
        texts = map(str, values) if values is numbers else values
        expected = [murmur(text, 5, positive=True) % buckets for text in texts]
        stream = fl.from_rows({"x": values}).map(ops.Hash(buckets, seed=5), key="x")
        assert (
            ops.Hash(buckets, 5)(values).tolist() == [row["x"] for row in run(stream)] == expected
        )
        assert run(stream.batch(99)) == [{"x": expected}]


def test_hash_and_lookup_refuse_floats():
    for op in ops.Hash(9), ops.Lookup([1], default=0):
        with pytest.raises(fl.errors.InvalidArgumentError, match="strings or integers"):
            op(np.ones(2))


def test_lookup():
    words = [f"w{i}" for i in range(50_000)]
    lookup = pickle.loads(pickle.dumps(ops.Lookup(words)))
    assert lookup(words[::-1]).tolist() == list(range(50_000))[::-1]
    assert ops.Lookup({7: -3, "a": 2}, default=0)(["7", "a", ""]).tolist() == [-3, 2, 0]
    assert ops.Lookup(np.array([5, 9]))(fl.Ragged(np.array([9, 5, 9]), [0, 1, 3])).to_list() == [
        [1],
        [0, 1],
    ]
    _, error = until_error(fl.from_rows({"w": ["w1", "new"]}).map(lookup, key="w").batch(2))
    assert (error.record, error.key, "'new' is not in the vocabulary" in str(error)) == (
        1,
        "w",
        True,
    )
    for wrong in ["a", "a"], {"a", "b"}, [0.5], {"a": 0.5}:
        with pytest.raises((TypeError, ValueError), match="vocabulary"):
            ops.Lookup(wrong)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_clip_and_log1p_are_those_of_numpy(dtype):
    values = np.array([0, 1, 2, 3, 50, 127], dtype)
    if values.dtype.kind == "f":
        values = np.append(values, np.array([np.nan, np.inf, 0.25, 5000, -0.5], dtype))
    for bounds in (2, None), (None, 3), (1, 50), (0.5, 2.5):
        assert_array_equal(ops.Clip(*bounds)(values), np.clip(values, *bounds), strict=True)
    expected = np.log1p(values.astype("f8")).astype("f8" if dtype == "float64" else "f4")
    assert ops.Log1p()(values).dtype == expected.dtype
    assert_array_max_ulp(ops.Log1p()(values), expected)


def test_stack_joins_dtypes_as_numpy_does():
    for first, second in itertools.product(DTYPES, repeat=2):
        a, b = np.arange(6).reshape(3, 2).astype(first), np.ones((3, 2), second)
        stream = fl.from_rows({"a": a, "k": [1, 2, 3], "b": b}).stack({"x": ["a", "b"]})
        batch = next(iter(stream.batch(3)))
        assert list(batch) == ["k", "x"]
        assert_array_equal(batch["x"], np.stack([a, b], -1), strict=True)


def test_stack_takes_text_and_objects_and_refuses_what_would_change():
    rows = fl.from_rows([{"a": "x", "b": "y", "n": 2**53 + 1, "f": 0.5, "l": [1]}])
    assert run(rows.stack({"a": ["a", "b"]}).select("a")) == [{"a": ["x", "y"]}]
    for keys, words in (
        (["n", "f"], "rounded"),
        (["a", "n"], "text with numbers"),
        (["n", "l"], "shape"),
    ):
        assert words in str(until_error(rows.stack({"x": keys}).batch(1))[1])
    assert "the element has it" in str(until_error(rows.stack({"l": ["n"]}))[1])


def test_a_series_that_may_be_a_mapping_is_refused():
    pd = pytest.importorskip("pandas")
    with pytest.raises(TypeError, match="to_dict"):
        ops.Lookup(pd.Series([1, 2], index=["a", "b"]))
    assert ops.Lookup(pd.Series(["a", "a", "b"]).drop_duplicates())(["b"]).tolist() == [1]
