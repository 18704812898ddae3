"""Batches are made by columns wherever they can be, and come out as they would row by row."""

import logging
import random

import numpy as np
import pytest
from support import numbers, plain, run, until_error, write

import feedline as fl
from feedline import ops

SPEC = {
    "id": fl.FixedLenFeature([], "int64"),
    "pair": fl.FixedLenFeature([2], "float32"),
    "name": fl.FixedLenFeature([], "string"),
    "raw": fl.FixedLenFeature([], "string"),
    "tokens": fl.VarLenFeature("int64"),
    "words": fl.VarLenFeature("string"),
}


def record(i):
    texts = {
        "name": b"n" * (i % 7),
        "raw": bytes([i % 256] * 4),
        "words": np.array([b"w" * i] * (i % 3), object),
    }
    return {"id": i, "pair": [i, 0.5], "tokens": np.arange(i % 5 * 2), **texts}


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("data") / "a", map(record, range(700)))
    return fl.read_tfrecords(path, seed=0).parse_example(SPEC)


def by_rows(stream):
    """The steps of the stream that ran row by row."""
    with stream.start(num_threads=2) as feed:
        assert list(feed)
    return {step.name for step in feed.stats().steps if step.row_by_row}


ON_ONE_KEY = [
    (ops.Cast("float32"), "id"),
    (ops.Cast("int16"), "tokens"),
    (ops.PadOrTrim(3, -1), "tokens"),
    (ops.PadOrTrim(2, b"pad"), "words"),
    (ops.PadOrTrim(1), "pair"),
    (ops.Reshape([-1, 2]), "tokens"),
    (ops.Reshape([2, 1]), "pair"),
    (ops.Window(1, 1), "tokens"),
    (ops.Window(0, 1), "pair"),
    (ops.Transpose([0]), "pair"),
    (ops.DecodeRaw("int16"), "raw"),
]


@pytest.mark.parametrize(("op", "key"), ON_ONE_KEY, ids=repr)
def test_an_op_on_one_key_goes_by_columns(parsed, op, key):
    for stream in parsed.map(op, key=key), parsed.skip_errors().map(op, key=key):
        assert by_rows(stream.batch(64)) == set()


def test_skip_errors_and_mixes_go_by_columns(parsed):
    other = parsed.map(ops.Cast("int64"), key="id")
    for stream in (
        parsed.skip_errors(),
        parsed.skip_errors().shuffle(100),
        fl.mix([parsed] * 30),
        fl.mix([parsed, other]).skip_errors(),
        fl.mix([parsed.skip_errors(), other]),
    ):
        assert by_rows(stream.batch(64, ragged="tokens")) == set()


def test_only_the_steps_that_must_go_by_rows(parsed):
    stream = parsed.map(ops.Cast("int32"), abs, key="id")
    assert by_rows(stream.batch(64)) == by_rows(stream.skip_errors().batch(64)) == {"map(abs)"}


def test_a_bad_record_leaves_the_others_in_columns(tmp_path, caplog):
    caplog.set_level(logging.ERROR, "feedline")
    bad = [b"\xff", {**record(0), "tokens": [0.5]}, {**record(0), "pair": [1.0]}, {"id": 0}]
    path = write(tmp_path / "a", [bad[i // 9 % 4] if i % 9 == 4 else record(i) for i in range(400)])
    stream = fl.read_tfrecords(path).parse_example(SPEC).skip_errors()
    assert by_rows(stream.batch(50)) == set()
    assert run(stream.batch(50).unbatch()) == [plain(record(i)) for i in range(400) if i % 9 != 4]


def exactly(value):
    """With the dtypes, the shapes and the order of the keys."""
    if isinstance(value, dict):
        return [(key, exactly(item)) for key, item in value.items()]
    if isinstance(value, fl.Ragged):
        return "ragged", exactly(value.values), value.row_splits.tolist()
    return value.dtype, value.shape, value.tolist()


def random_steps(rng, stream):
    for _ in range(rng.randint(0, 3)):
        op, key = rng.choice([*ON_ONE_KEY, (np.negative, "id"), (np.flip, "tokens")])
        stream = stream.map(op, key=key)
        stream = stream.skip_errors(None) if rng.random() < 0.3 else stream
    return stream


@pytest.mark.parametrize("seed", range(60))
def test_columns_give_what_rows_give(parsed, seed, caplog):
    def outcome(stream):
        try:
            return [exactly(batch) for batch in stream.batch(32, dynamic_pad=bool(seed % 2))]
        except fl.errors.InvalidArgumentError as error:
            return str(error)

    caplog.set_level(logging.ERROR, "feedline")
    rng, rows = random.Random(seed), parsed.take(150)
    stream = fl.mix([random_steps(rng, rows), random_steps(rng, rows)]) if seed % 3 == 0 else rows
    stream = random_steps(rng, stream)
    assert outcome(stream) == outcome(stream.filter(len))  # a filter evaluates each row by itself


def test_branches_may_order_their_keys_differently(parsed, tmp_path):
    path = write(tmp_path / "b", map(record, range(50)))
    backwards = fl.read_tfrecords(path).parse_example(dict(reversed(SPEC.items())))
    mixed = fl.mix([parsed, backwards])
    assert by_rows(mixed.batch(16)) == set()
    assert run(mixed.batch(16).unbatch()) == run(mixed)


def test_the_first_bad_row_is_named_whichever_step_it_fails_in(tmp_path):
    records = [record(i) for i in range(20)]
    records[12], records[7]["raw"] = b"\xff", b"odd"
    stream = fl.read_tfrecords(write(tmp_path / "a", records)).parse_example(SPEC)
    error = until_error(stream.map(ops.DecodeRaw("int16"), key="raw").batch(20))[1]
    assert (error.record, error.key) == (7, "raw")


def test_stats_have_a_row_for_each_op_and_callable():
    def brighten(image):
        return image + 1

    images = numbers(8).map(lambda _: np.zeros((9, 9, 3), np.uint8), brighten)
    stream = (
        images.map(ops.CenterCrop(4), ops.RandomFlip(), ops.Cast("float32")).batch(2).filter(len)
    )
    with stream.start() as feed:
        list(feed)
    rows = [(s.name, s.elements, s.row_by_row, s.held_gil, s.fused) for s in feed.stats().steps]
    assert rows[1:] == [
        ("map(<lambda>)", 8, 8, True, False),
        ("map(brighten)", 8, 8, True, False),
        ("map(CenterCrop)", 8, 8, False, False),
        ("map(RandomFlip)", 8, 8, False, True),
        ("map(Cast)", 8, 8, False, False),
        ("batch(2, remainder='keep')", 4, 0, False, False),
        ("filter(len)", 4, 0, True, False),
    ]
    assert "row by row, held the GIL" in str(feed.stats()).splitlines()[3]
