"""bfloat16 and complex numbers in sources, ops and loaders, and Python's numbers as values."""

import collections

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import numbers, run, write

import feedline as fl
from feedline import ops

bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
NEW = [bfloat16, np.complex64, np.complex128]
SCALARS = [np.dtype(code).type for code in "?bhilqBHILQefdFD"] + [bfloat16]


def sample(dtype, shape=(6, 3)):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape)) * 100
    return (real if dtype is bfloat16 else real + 1j * imaginary).astype(dtype)


def converted(value):
    (result,) = numbers(1).map(lambda _: value)
    return result


def assert_same(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", NEW)
def test_values_pass_through_sources_callables_ops_and_queues(dtype):
    values = sample(dtype)
    rows = fl.slice_input_producer(values[:, ::-1], num_epochs=1, shuffle=False)
    (batch,) = rows.map(lambda row: row[::-1], ops.PadOrTrim(4, 1)).batch(6)
    assert_same(batch, np.concatenate([values, np.ones((6, 1), dtype)], 1))
    assert_same(ops.Transpose((1, 0))(values), values.T)
    assert_same(ops.DecodeRaw(np.dtype(dtype).name, (-1, 3))(values.tobytes()), values)
    assert fl.Ragged(values[0], [0, 1, 3]).to_padded(2)[0, 1] == 2
    queue = fl.FIFOQueue(1, dtype)
    queue.enqueue(values)
    assert_same(queue.dequeue(), values)


def test_casts_to_and_from_bfloat16_equal_those_of_ml_dtypes():
    floats = np.random.default_rng(0).integers(0, 2**32, 100_000, np.uint32).view(np.float32)
    ties = (np.arange(2**15, dtype=np.uint32) << 16 | 0x8000).view(np.float32)
    every = np.arange(2**16, dtype=np.uint16).view(bfloat16)
    with np.errstate(all="ignore"):
        for values in floats, ties, floats.astype(float) * 1.1, np.arange(-70_000, 70_000):
            assert_same(ops.Cast("bfloat16")(values), values.astype(bfloat16))
        assert_same(ops.Cast("float32")(every), every.astype(np.float32))
    assert ops.Cast("int8")(np.array([-1e9, 2.5, np.nan], bfloat16)).tolist() == [-128, 2, 0]


def test_real_numbers_become_complex_but_not_the_reverse():
    for values in np.arange(5, dtype=np.int8), sample(np.complex128), np.float16([0.5, 2]):
        assert_same(ops.Cast("complex64")(values), values.astype(np.complex64))
    with pytest.raises(fl.errors.InvalidArgumentError, match="real numbers, got complex64"):
        ops.Cast("float32")(sample(np.complex64))


def test_an_example_holds_bfloat16_as_floats_and_refuses_complex_numbers(tmp_path):
    path = write(tmp_path / "x", [{"x": np.array([1.5, -2], bfloat16)}])
    assert run(fl.read_tfrecords(path).parse_example()) == [{"x": [1.5, -2]}]
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"'z'.*complex128"):
        write(tmp_path / "y", [{"z": 1j}])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_tensors_of_tensorflow(dtype):
    tf = pytest.importorskip("tensorflow")
    values = sample(np.dtype(dtype).type)
    for stored in tf.make_tensor_proto(values), tf.make_tensor_proto(1 - 2j, dtype, [2, 2]):
        assert_same(ops.DecodeTensor()(stored.SerializeToString()), tf.make_ndarray(stored))


@pytest.mark.parametrize("dtype", NEW)
def test_loaders(dtype):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    import feedline.jax
    import feedline.torch

    values = sample(dtype)
    columns = {"x": values, "ragged": fl.Ragged(values[:, 0], np.arange(7))}
    rows = fl.slice_input_producer(columns, num_epochs=1, shuffle=False)
    (batch,) = feedline.torch.Loader(rows.batch(6))
    assert batch["x"].dtype == getattr(torch, np.dtype(dtype).name)
    assert batch["x"].tolist() == values.tolist()
    assert batch["ragged"].to_padded().tolist() == values[:, :1].tolist()
    (array,) = feedline.jax.Loader(rows.map(lambda row: row["x"]).batch(6))
    assert_array_equal(array, values.astype(jax.dtypes.canonicalize_dtype(dtype)), strict=True)


@pytest.mark.parametrize("kind", SCALARS)
def test_scalars_and_lists_of_them_convert_as_in_numpy(kind):
    one, other = kind(1), kind(100)
    for value in one, np.array(other), [one, other], [np.array(one), other], [[one], [other]]:
        assert_same(converted(value), np.asarray(value))


@pytest.mark.parametrize(
    "value",
    [1j, [1, 2], [True, 2], [1, 2.5], [1j, 2j], [2**63, 1], np.array(5, ">i4")],
    ids=repr,
)
def test_mixed_numbers_follow_numpy(value):
    got = converted(value)
    assert got.tolist() == np.asarray(value, object).tolist()
    assert got.dtype.name == ("uint64" if np.any(got == 2**63) else np.asarray(value).dtype.name)


def test_dicts_keep_their_own_keys_whatever_came_before():
    moved = collections.OrderedDict(a=1, b=2)
    moved.move_to_end("a")
    dicts = [{"a": 1, "b": 2}, {"b": 1, "a": 2}, moved, {"é": 1, "b": 2}, {"è": 1, "b": 2}, {}]
    dicts += [{str(i): {"inner": i}} for i in range(20)]
    got = run(numbers(2 * len(dicts)).map(lambda i: dicts[i % len(dicts)]), num_threads=1)
    assert [list(one.items()) for one in got] == [list(one.items()) for one in dicts] * 2
