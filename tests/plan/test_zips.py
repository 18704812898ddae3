"""Pairs stay pairs."""

import random

import numpy as np
import pytest
from support import ID, assert_resumes, flip, numbers, run, until_error, write_shards

import feedline as fl
from feedline import ops


def text_file(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def failing_at(*bad):
    return lambda number: number + 0 // int(number not in bad)


def sound(count, *bad):
    return numbers(count, seed=0).map(failing_at(*bad)).skip_errors()


@pytest.mark.parametrize(
    "then",
    [
        lambda s: s,
        lambda s: s.shuffle(3),
        lambda s: s.shard(1, 2),
        lambda s: s.batch(2),
        lambda s: s.batch(4).unbatch(),
    ],
)
def test_a_blank_line_is_an_element(tmp_path, then):
    left, right = ["a", "", "c", "d", " ", "f"], ["A", "B", "C", "", "E", "F"]
    files = text_file(tmp_path / "left", left), text_file(tmp_path / "right", right)
    zipped = fl.zip_streams([then(fl.read_lines(file, seed=0)) for file in files])
    expected = fl.zip_streams([then(fl.from_rows(lines, seed=0)) for lines in (left, right)])
    assert sorted(assert_resumes(zipped)) == sorted(run(expected))
    assert len(run(fl.read_lines(files[0]))) == 4


def test_a_dropped_half_drops_its_pair():
    inner = fl.zip_streams([sound(12, 2, 3), numbers(12)])
    pairs = fl.zip_streams({"a": inner, "b": sound(12, 3, 11).map(abs).skip_errors()})
    kept = [n for n in range(12) if n not in (2, 3, 11)]
    assert assert_resumes(pairs) == [{"a": [n, n], "b": n} for n in kept]


@pytest.mark.parametrize(
    "zipped",
    [
        lambda: fl.zip_streams([sound(9, 4).batch(3).map(abs), numbers(9).batch(3)]),
        lambda: fl.zip_streams([sound(9, 4).batch(3).take(5), numbers(9).batch(3).take(5)]),
        lambda: fl.zip_streams(
            [numbers(9).map(failing_at(4)).batch(3).skip_errors(), numbers(9).batch(3)]
        ),
        lambda: fl.zip_streams(
            [numbers(9).map(failing_at(4)).batch(3), numbers(9).batch(3)]
        ).skip_errors(),
    ],
)
def test_the_rows_of_equal_batches_stay_paired(zipped):
    assert assert_resumes(zipped()) == [[one, one] for one in ([0, 1, 2], [3, 5, 6], [7, 8])]


def test_batches_of_other_sizes_are_no_pairs():
    batches = run(fl.zip_streams([sound(5, 1).batch(2), numbers(6).batch(3)]))
    assert batches == [[[0, 2], [0, 1, 2]], [[3, 4], [3, 4, 5]]]


def test_equal_batches_stay_paired_beside_another_stream():
    triples = fl.zip_streams([sound(9, 4).batch(3).take(2), numbers(9).batch(3), numbers(9)])
    assert assert_resumes(triples) == [[[0, 1, 2], [0, 1, 2], 0], [[3, 5, 6], [3, 5, 6], 1]]


@pytest.mark.parametrize(
    "then",
    [
        lambda s: s.batch(3).shuffle(2),
        lambda s: s.batch(3).unbatch(),
        lambda s: s.batch(2).batch(2),
        lambda s: fl.split(s, [1], seed=0)[0],
        lambda s: fl.lanes(lambda i, n: s.batch(3), 1),
    ],
)
def test_where_no_gap_can_be_left_a_skip_is_an_error(then):
    assert run(fl.zip_streams([then(sound(12)), then(numbers(12, seed=0))]))
    delivered, error = until_error(fl.zip_streams([then(sound(12, 7)), then(numbers(12, seed=0))]))
    assert all(a == b for a, b in delivered)
    assert "Zip the rows first" in error.__notes__[-1]


def test_there_a_later_skip_errors_drops_the_pair_of_batches():
    failing = numbers(9).map(failing_at(4)).batch(3)
    for zipped in (
        fl.zip_streams([failing, fl.from_rows(np.arange(9).reshape(3, 3))]).skip_errors(),
        fl.zip_streams([failing.map(abs).skip_errors(), numbers(9).batch(3)]),
    ):
        assert assert_resumes(zipped) == [[[0, 1, 2]] * 2, [[6, 7, 8]] * 2]


def test_its_length_counts_pairs():
    endless = numbers(9, num_epochs=None)
    skipping = endless.map(failing_at(1, 2)).skip_errors()
    pairs = fl.zip_streams([skipping.take(4), endless.take(4)])
    assert (len(pairs), run(pairs)) == (4, [[n, n] for n in (0, 3, 4, 5)])
    with pytest.raises(TypeError, match="must be read"):
        len(fl.zip_streams([skipping, numbers(5)]))


@pytest.mark.parametrize("inside", [True, False])
def test_a_damaged_record_drops_its_pair_and_a_lost_count_is_an_error(tmp_path, inside):
    (file,) = write_shards(tmp_path, [9])
    ids = fl.read_tfrecords(file).parse_example(ID).map(lambda row: row["id"])
    pairs = fl.zip_streams([ids.skip_errors() if inside else ids, numbers(9)])
    pairs = pairs if inside else pairs.skip_errors()
    flip(file, 15)  # in the first payload
    assert run(pairs) == [[n, n] for n in range(1, 9)]
    flip(file, 1)  # in its length
    delivered, error = until_error(pairs)
    assert (delivered, error.path, error.record) == ([], file, 0)
    assert "zip_streams would pair" in str(error)


@pytest.mark.parametrize("seed", [0, None])
def test_views_of_one_stream_share_its_draws(seed):
    images = np.arange(4 * 64, dtype=np.float32).reshape(64, 1, 4, 1)
    both = fl.from_rows({"x": images, "y": images}, seed=seed)
    flipped = both.map(ops.RandomFlip(), key=["x", "y"])
    views = [flipped.map(lambda row, key=key: row[key]) for key in "xy"]
    assert all(x == y for x, y in assert_resumes(fl.zip_streams(views), every=20))
    again = run(fl.zip_streams([view.map(ops.RandomFlip()) for view in views]))
    assert 16 < sum(x == y for x, y in again) < 48


def test_the_same_stream_twice_draws_apart_and_never_mispairs():
    drawn = numbers(50, seed=0).random_map(lambda n, rng: (n, rng.random()))
    for twin in lambda: drawn.filter(len), lambda: drawn.select("0", "1"):
        assert all(a[0] == b[0] and a[1] != b[1] for a, b in fl.zip_streams([twin(), twin()]))
    kept = drawn.filter(lambda row: row[1] < 0.5)
    delivered, error = until_error(fl.zip_streams([kept, kept]))
    assert all(a[0] == b[0] for a, b in delivered)
    assert "Zip first" in str(error)


def test_shards_of_one_stream_stay_in_step():
    halves = [numbers(60, seed=0).shard(half, 2).shuffle(9) for half in range(2)]
    assert all(odd == even + 1 for even, odd in fl.zip_streams(halves))


def keeps_most(row, rng):
    return {**row, "keep": rng.random() < 0.8}


SHARED = [
    lambda s: s.random_map(keeps_most).filter(lambda row: row["keep"]),
    lambda s: s.random_map(lambda n, rng: n + 1000 * rng.integers(99), key="id"),
    lambda s: s.flat_map(lambda row: [row] * (row["id"] % 3)),
    lambda s: fl.mix([s, s.take(9)]),
    lambda s: s.shuffle(5),
]
ALIKE = [
    lambda s: s.shuffle(4),
    lambda s: s.shard(1, 2),
    lambda s: s.skip(3),
    lambda s: s.take(40),
    lambda s: fl.concatenate([s, s]),
]


@pytest.mark.parametrize("seed", range(60))
def test_no_chain_mispairs(seed):
    rng = random.Random(seed)
    shared = fl.from_rows({"id": np.arange(70)}, shuffle=True, seed=0)
    for link in rng.choices(SHARED, k=rng.randrange(4)):
        shared = link(shared)
    alike = rng.choices(ALIKE[:-1] if shared._node.traits.draws else ALIKE, k=rng.randrange(3))
    size = rng.choice([None, 3])

    def branch():
        stream = shared.map(lambda row: row["id"])
        own = rng.randint(0, len(alike))
        for place, link in enumerate([*alike, lambda s: s]):
            if place == own and rng.random() < 0.7:
                stream = stream.map(failing_at(*rng.sample(range(70), 9))).skip_errors(None)
            stream = link(stream)
        return stream.batch(size) if size else stream

    zipped = assert_resumes(fl.zip_streams([branch() for _ in range(rng.randint(2, 3))]), every=9)
    assert zipped
    assert all(one == first for first, *others in zipped for one in others)
