"""What `dynamic_pad` pads, and on which side."""

import numpy as np
import pytest
from support import run, write

import feedline as fl

LISTS = [[1, 2, 3], [], [4], [5, 6]]
LEFT = [[1, 2, 3], [-1, -1, -1], [-1, -1, 4], [-1, 5, 6]]


@pytest.fixture(params=["example", "arrow", "arrays"])
def lists(request, tmp_path):
    rows = [{"x": np.int64(one), "y": np.int64(one)} for one in LISTS]
    if request.param == "example":
        spec = dict.fromkeys("xy", fl.VarLenFeature("int64"))
        return fl.read_tfrecords(write(tmp_path / "data", rows), seed=0).parse_example(spec)
    if request.param == "arrow":
        rows = pytest.importorskip("pyarrow").Table.from_pylist(rows)
    return fl.from_rows(rows, seed=0)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("by_rows", [False, True])
def test_lists_are_padded_as_pytorch_pads_them(lists, side, by_rows):
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(one, dtype=torch.int64) for one in LISTS]
    expected = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side).tolist()
    rows = lists.filter(lambda _: True) if by_rows else lists
    (batch,) = rows.batch(4, dynamic_pad=True, ragged="y", pad_value={"x": -1}, pad_side=side)
    assert batch["x"].tolist() == expected
    assert batch["y"].to_list() == LISTS


def test_every_way_to_batch_pads_on_the_left(lists):
    left = {"pad_value": -1, "pad_side": "left"}
    (batch,) = run(lists.shuffle_batch(4, min_after_dequeue=0, dynamic_pad=True, **left))
    assert batch["x"] == LEFT
    (batch,) = run(lists.select("x").bucket_by_length("x", [5], 4, pad_to_boundary=True, **left))
    assert batch["x"] == [[-1, *row] for row in LEFT]
    (batch,) = run(lists.batch(4, remainder="drop", dynamic_pad=True, **left).split_batches(1, 2))
    assert batch["x"] == LEFT[2:]


@pytest.mark.parametrize("after", [lambda s: s, lambda s: s.select("x")])
def test_lanes_pad_on_the_left(lists, after):
    def lane(index, count):
        rows = lists.skip(2 * index).take(2)
        return after(rows.batch(2, dynamic_pad=True, pad_value=-1, pad_side="left"))

    assert run(fl.lanes(lane, 2))[0]["x"] == LEFT


@pytest.mark.parametrize("by_rows", [False, True])
def test_only_the_first_axis_is_padded_on_the_left(by_rows):
    table = pytest.importorskip("pyarrow").table({"x": [[[1], [2, 3]], [[4]], []]})
    rows = fl.from_rows(table).filter(lambda _: True) if by_rows else fl.from_rows(table)
    expected = [[[1, 0], [2, 3]], [[0, 0], [4, 0]], [[0, 0], [0, 0]]]
    assert run(rows.batch(3, dynamic_pad=True, pad_side="left")) == [{"x": expected}]
    arrays = fl.from_rows([{"x": np.array([[1, 0], [2, 3]])}, {"x": np.array([[4]])}])
    assert run(arrays.batch(2, dynamic_pad=True, pad_side="left")) == [{"x": expected[:2]}]


def test_strings_are_padded_on_the_left():
    table = pytest.importorskip("pyarrow").table({"x": [[b"a", b"b"], [b"c"]]})
    (batch,) = run(fl.from_rows(table).batch(2, dynamic_pad=True, pad_side="left"))
    assert batch["x"] == [[b"a", b"b"], [b"", b"c"]]


@pytest.mark.parametrize("value", [1, -100, "left", None, {"labels": -100}])
def test_dynamic_pad_is_only_a_bool(value):
    with pytest.raises(TypeError, match=r"pad_value.*pad_side"):
        fl.from_rows([1]).batch(2, dynamic_pad=value)


def test_length_is_that_of_the_first_axis(lists):
    lengths = lists.map(fl.ops.Length(), key="x").select("x")
    (batch,) = lengths.batch(4)
    assert batch["x"].dtype == np.int64
    assert batch["x"].tolist() == [row["x"] for row in lengths] == list(map(len, LISTS))


def test_length_takes_columns_but_no_scalar():
    with fl.from_rows(np.zeros((8, 3, 2))).map(fl.ops.Length()).batch(8).start() as feed:
        assert next(feed).tolist() == [3] * 8
        assert not any(step.row_by_row for step in feed.stats().steps)
    for scalar in 3, b"abc":
        with pytest.raises(fl.errors.InvalidArgumentError, match="first axis"):
            fl.ops.Length()(scalar)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_batch_too_large_for_the_caches_is_padded_alike(side):
    rng = np.random.default_rng(0)
    rows = [rng.integers(0, 200, shape, np.uint8) for shape in [(2001, 3001), (1, 2), (1999, 777)]]
    (batch,) = fl.from_rows(rows).batch(3, dynamic_pad=True, pad_value=255, pad_side=side)
    for row, padded in zip(rows, batch, strict=True):
        down, across = np.subtract(padded.shape, row.shape)
        widths = (down, 0) if side == "left" else (0, down), (0, across)
        assert np.array_equal(padded, np.pad(row, widths, constant_values=255))
