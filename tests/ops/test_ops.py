import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from support import plain, run, until_error

import feedline as fl
from feedline import ops
from feedline.errors import InvalidArgumentError

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_cast_is_numpy_s():
    values = np.random.default_rng(0).uniform(0, 127, 200)
    for source, target in itertools.product(DTYPES, DTYPES):
        same(ops.Cast(target)(values.astype(source)), values.astype(source).astype(target))
    same(ops.Cast("u1")(np.array([-1, 256])), np.array([255, 0], "u1"))
    same(ops.Cast("i1")(np.array([np.nan, 1e9, -np.inf])), np.array([0, 127, -128], "i1"))


def test_half_floats_round_as_numpy_s_do():
    halves = np.arange(2**16, dtype="u2").view("f2")
    same(ops.Cast("f4")(halves), halves.astype("f4"))
    finite = np.sort(halves[np.isfinite(halves)].astype("f8"))
    ties = np.r_[(finite[1:] + finite[:-1]) / 2, 65520, 1e9, np.nan]
    for values in (ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)):
        with np.errstate(over="ignore"):
            same(ops.Cast("f2")(values), values.astype("f2"))


def test_layout_ops():
    array = np.arange(24, dtype="i2").reshape(2, 3, 4)
    for axes in itertools.permutations(range(3)):
        same(ops.Transpose(axes)(array), array.transpose(axes))
    same(ops.Transpose([-1, 0])(array), array.transpose(0, 2, 1))
    same(ops.Reshape([-1, 6])(array), array.reshape(4, 6))
    same(ops.PadOrTrim(1)(array), array[:1])
    same(ops.PadOrTrim(3, -1)(array), np.pad(array, [(0, 1), (0, 0), (0, 0)], constant_values=-1))
    assert plain(ops.PadOrTrim(2)(["a"])) == ["a", ""]
    assert plain(ops.Transpose([1, 0])([["a", "b"]])) == [["a"], ["b"]]


def test_window_repeats_the_ends():
    assert plain(ops.Window(2, 1)([1, 2, 3])) == [[1, 1, 1, 2], [1, 1, 2, 3], [1, 2, 3, 3]]
    assert plain(ops.Window(1)({"s": ["a", "b"]})) == {"s": [["a", "a"], ["a", "b"]]}
    assert ops.Window(1, 1)(np.zeros((0, 5))).shape == (0, 3, 5)


def test_decode_raw():
    array = np.arange(6, dtype="f4")
    same(ops.DecodeRaw("f4")(array.tobytes()), array)
    same(ops.DecodeRaw("f4", (-1, 2))([array.tobytes()] * 2), np.stack([array.reshape(3, 2)] * 2))
    assert ops.DecodeRaw(bool)(b"\0\2").view("u1").tolist() == [0, 1]


def test_whole_batches_and_single_rows_give_the_same():
    rows = fl.slice_input_producer(
        [bytes(range(i, i + 12)) for i in range(9)], num_epochs=1, seed=0
    )
    chain = ops.DecodeRaw("u2"), ops.Reshape((2, -1)), ops.Cast("f4")
    assert run(rows.map(*chain).batch(4)) == run(rows.map(*chain, np.copy).batch(4))


def test_read_file_names_the_file_and_the_row(tmp_path):
    (tmp_path / "a").write_bytes(b"contents")
    names = [str(tmp_path / "a"), str(tmp_path / "b")]
    rows = fl.slice_input_producer({"f": names}, shuffle=False)
    elements, error = until_error(rows.map(ops.ReadFile(), key="f"))
    assert elements == [{"f": b"contents"}]
    assert (type(error), error.path, error.key) == (fl.errors.NotFoundError, names[1], "f")
    assert "named by record 1" in str(error)


@pytest.mark.parametrize(
    ("op", "value", "words"),
    [
        (ops.DecodeRaw("i4"), b"12345", "5 bytes"),
        (ops.DecodeRaw("u1", (2, 2)), b"123", r"3 values do not fit the shape \(2, 2\)"),
        (ops.DecodeRaw("u1"), [b"1", b"12"], "1 and 2 bytes"),
        (ops.DecodeRaw("u1"), 5, "expected bytes"),
        (ops.DecodeTensor(), b"", "no TensorProto"),
        (ops.DecodeTensor(), b"\x08\x0b", "dtype number 11"),
        (ops.Cast("f4"), b"1", "expected numbers"),
        (ops.Cast("f4"), {"a": 1}, "key="),
        (ops.Transpose([1, 0]), [1], "cannot transpose"),
        (ops.PadOrTrim(3, -1), np.zeros(1, "u1"), "cannot pad"),
        (ops.Window(1), 5, "first axis"),
        (ops.Window(1), {"a": [1], "b": {"c": 5}}, "b/c"),
    ],
)
def test_data_that_does_not_fit(op, value, words):
    with pytest.raises(InvalidArgumentError, match=words):
        op(value)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ops.Cast("string"),
        lambda: ops.Cast("longdouble"),
        lambda: ops.Cast(None),
        lambda: ops.Reshape([-1, -1]),
        lambda: ops.Reshape([1] * 9),
        lambda: ops.Transpose([0, 0]),
        lambda: ops.PadOrTrim(2, [1, 2]),
        lambda: ops.Window(-1),
    ],
)
def test_wrong_arguments(make):
    with pytest.raises((TypeError, ValueError)):
        make()


def test_ops_are_immutable_values():
    op = ops.DecodeRaw("u1", [2, 2])
    assert pickle.loads(pickle.dumps(op)) == op == ops.DecodeRaw("u1", (2, 2))
    with pytest.raises(dataclasses.FrozenInstanceError):
        op.shape = (4,)


def test_arrays_among_an_op_s_arguments_count_as_tuples():
    from_array, from_list = ops.Normalize(np.full(3, 0.5), 0.2), ops.Normalize([0.5] * 3, 0.2)
    assert from_array == from_list
    assert hash(from_array) == hash(from_list)
