import collections
import itertools
import os
import threading

import numpy as np
import pytest
from support import ID, assert_resumes, numbers, plain, run, until_error, write, write_shards

import feedline as fl


def ids(stream, **options):
    return [row["id"] for row in run(stream.parse_example(ID), **options)]


def test_files_are_read_in_order_or_in_turn(tmp_path):
    files = write_shards(tmp_path, [3, 0, 1, 2])
    assert ids(fl.read_tfrecords(tmp_path / "shard-*")) == [0, 1, 2, 3, 4, 5]
    assert ids(fl.read_tfrecords(files[::-1])) == [4, 5, 3, 0, 1, 2]
    assert ids(fl.read_tfrecords(files, cycle_length=2, num_epochs=2)) == [0, 3, 1, 4, 2, 5] * 2


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_each_epoch_is_whole_and_in_a_new_order(tmp_path, compression):
    files = write_shards(tmp_path, [700, 1, 9000, 30, 0, 5, 6], compression)
    seen = np.reshape(ids(fl.read_tfrecords(files, shuffle=True, seed=0, num_epochs=3)), (3, -1))
    assert (np.sort(seen) == np.arange(9742)).all()
    assert len({tuple(epoch) for epoch in seen}) == 3


def test_globs(tmp_path):
    for name in ["b/c/2.rec", "b/1.rec", "a[1].rec", "x [2]/3.rec"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path / name, [name])
    (tmp_path / "folder.rec").mkdir()
    assert run(fl.read_tfrecords(tmp_path / "**/*.rec")) == [
        b"a[1].rec",
        b"b/1.rec",
        b"b/c/2.rec",
        b"x [2]/3.rec",
    ]
    assert run(fl.read_tfrecords(tmp_path / "a[1].rec")) == [b"a[1].rec"]
    assert run(fl.read_tfrecords(os.fsencode(tmp_path / "x [2]/*"))) == [b"x [2]/3.rec"]
    with pytest.raises(fl.errors.NotFoundError, match=r"nothing-\*"):
        fl.read_tfrecords([tmp_path / "b/*", tmp_path / "nothing-*"])
    with pytest.raises(FileNotFoundError, match="is a folder"):
        fl.read_tfrecords(tmp_path)
    with pytest.raises(ValueError, match="empty"):
        fl.read_tfrecords([])


def test_a_folder_s_name_is_no_glob(tmp_path):
    write(tmp_path / "a1", [b""])
    (tmp_path / "a[1]").mkdir()
    with pytest.raises(FileNotFoundError, match="is a folder"):
        fl.read_tfrecords(tmp_path / "a[1]")


def test_a_set_has_one_order_in_every_process(tmp_path):
    names = "abcdefghijkl"
    files = {write(tmp_path / name, [name]) for name in names}
    assert b"".join(fl.read_tfrecords(files, shard=(1, 2))) == b"bdfhjl"
    _, error = until_error(fl.from_generator(lambda: [{"z": 1}]).map(abs, key=set(names)))
    assert error.key == "a"


def test_slices_are_nested_like_their_data():
    grid = np.arange(24).reshape(2, 4, 3)
    data = {
        "strided": grid.T,
        "pair": (["a", "b\0", ""], [0.5, 1, 2]),
        "backwards": np.arange(3)[::-1],
        "swapped": np.arange(3, dtype=">i2"),
        "ragged": fl.Ragged([1, 2, 3], [0, 2, 2, 3]),
    }
    expected = plain(data) | {"pair": [["a", "b\0", ""], [0.5, 1, 2]]}
    stream = fl.slice_input_producer(data, num_epochs=1, shuffle=False)
    assert run(stream.batch(3)) == run(stream.map(lambda row: row).batch(3)) == [expected]


def test_arrays_are_not_copied_but_rows_are():
    data = np.zeros((2, 3))
    stream = fl.slice_input_producer(data, num_epochs=1)
    data += 1
    for row in stream:
        assert plain(row) == [1, 1, 1]
        row += 1
    assert (data == 1).all()


def test_unequal_columns_are_refused():
    with pytest.raises(fl.errors.InvalidArgumentError, match="'y/0': it has 2 rows, but 'x' has 3"):
        fl.slice_input_producer({"x": np.zeros(3), "y": (np.zeros(2),)})
    for data in (5, {}, np.float32(1), [np.zeros((2, 3)), np.zeros(2)], [object()], {1: [2]}):
        with pytest.raises((TypeError, ValueError)):
            fl.slice_input_producer(data)


@pytest.mark.parametrize("size", [1, 2, 17, 1000, 4097, 100_003])
def test_a_shuffled_epoch_is_a_permutation(size):
    first, second = numbers(size, shuffle=True, seed=1, num_epochs=2).batch(size)
    assert (np.sort(first) == np.arange(size)).all()
    assert (np.sort(second) == np.arange(size)).all()
    if size >= 1000:
        for other in (np.arange(size), second, np.roll(first, 1)):
            assert abs(np.corrcoef(first, other)[0, 1]) < 4 / size**0.5


def test_every_order_of_a_few_rows_is_equally_likely():
    counts = collections.Counter(
        map(tuple, run(numbers(4, shuffle=True, seed=0, num_epochs=12_000).batch(4)))
    )
    assert len(counts) == 24
    assert sum((count - 500) ** 2 / 500 for count in counts.values()) < 50  # chi-squared, p = 0.001


def test_seeds():
    def epoch(seed, number=0):
        return run(numbers(50, shuffle=True, seed=seed).from_epoch(number))

    assert epoch(0) == epoch(0)
    assert (
        len({tuple(one) for one in (epoch(0), epoch(1), epoch(0, 1), epoch(None), epoch(None))})
        == 5
    )
    assert epoch(0) + epoch(0, 1) == run(numbers(50, shuffle=True, seed=0, num_epochs=2))


def test_a_generator_s_values_are_converted():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return np.ones(2, "f2")

    element = {"a": (1, 2.5, True), "b": "é", "c": [[1, 2]], "d": Tensor(), "e": np.array(["x"])}
    (got,) = fl.from_generator(lambda: [element])
    assert plain(got) == {
        "a": [1, 2.5, True],
        "b": "é",
        "c": [[1, 2]],
        "d": [1, 1],
        "e": ["x"],
    }
    assert [one.dtype for one in (*got["a"], got["d"])] == ["i8", "f8", "?", "f2"]


def test_large_integers_in_a_list_are_not_rounded():
    ids = [2**64 - 1, 2**63 + 1, 5]
    assert run(fl.slice_input_producer(ids, num_epochs=1, shuffle=False)) == ids
    assert fl.Ragged(ids, [0, 3]).to_list() == [ids]
    lists = [[ids], [np.uint64(2**60 + 1), -1], [2**63, 0.5]]
    assert run(fl.from_generator(lambda: lists)) == [[ids], [2**60 + 1, -1], [2.0**63, 0.5]]
    with pytest.raises(TypeError, match="neither int64 nor uint64"):
        fl.slice_input_producer([2**63, -1])


def test_what_is_not_an_element_is_named():
    elements, error = until_error(fl.from_generator(lambda: [1, {"a": {"b": threading.Lock()}}]))
    assert (elements, type(error)) == ([1], TypeError)
    assert "'a/b'" in str(error)
    loop = {}
    loop["again"] = loop
    assert "nest at most 100" in str(until_error(fl.from_generator(lambda: [loop]))[1])


def test_a_generator_s_bad_element_is_numbered_and_can_be_skipped():
    stream = fl.from_generator(lambda: [1, 2, threading.Lock(), 4])
    assert str(until_error(stream)[1]).startswith("record 2: ")
    assert assert_resumes(stream.skip_errors()) == [1, 2, 4]
    failing = fl.from_generator(lambda: (1 // number for number in (1, 0, 1)))
    elements, error = until_error(failing.skip_errors())
    assert (elements, type(error)) == ([1], ZeroDivisionError)


def test_an_element_does_not_wait_for_the_next_one():
    queue = fl.FIFOQueue(1, "int64")
    with fl.from_queue(queue).filter(lambda x: True).map(fl.ops.Cast("int8")).start() as feed:
        for number in range(100):
            queue.enqueue(number)
            assert feed.get(timeout=10) == number
        queue.close(error=KeyError("why"))
        with pytest.raises(KeyError, match="why"):
            feed.get()


def test_names_from_a_generator_are_not_awaited_early(tmp_path):
    first, second = write_shards(tmp_path, [3, 1])
    go_on = threading.Event()

    def names():
        yield first
        go_on.wait(30)
        yield second

    with fl.from_generator(names).read(fl.TFRecordReader()).start() as feed:
        assert len([feed.get(timeout=10) for _ in range(3)]) == 3
        go_on.set()
        assert len(list(feed)) == 1


def test_mix_follows_its_weights():
    sources = [fl.slice_input_producer([n], seed=n) for n in range(3)]
    (drawn,) = fl.mix(sources, [1, 0, 3]).batch(20_000).take(1)
    np.testing.assert_allclose(np.bincount(drawn) / 20_000, [0.25, 0, 0.75], atol=0.01)
    assert run(fl.mix(sources).take(50)) == run(fl.mix(sources).take(50))
    assert run(fl.mix(sources, seed=1).take(50)) != run(fl.mix(sources, seed=2).take(50))


def test_mix_stops_at_the_first_end_or_the_last():
    sources = [numbers(5), numbers(500).map(lambda x: x + 5)]
    for whole in fl.mix(sources, seed=0), fl.mix(sources, [1, 1], seed=0, stop="all"):
        assert (len(whole), sorted(run(whole))) == (505, list(range(505)))
    for first in fl.mix(sources, [1, 1], seed=0), fl.mix(sources, seed=0, stop="first"):
        assert set(range(5)) <= set(run(first))
        assert len(run(first)) < 50
    with pytest.raises(ValueError, match="stop='first'"):
        fl.mix([numbers(5), numbers(5, num_epochs=None)])


def test_the_same_stream_mixed_twice_gets_other_draws():
    noise = numbers(20, seed=0).random_map(lambda x, rng: rng.random())
    assert len(set(run(fl.mix([noise, noise], stop="all")))) == 40


def test_an_endless_stream_with_empty_epochs_raises(tmp_path):
    endless = numbers(10, num_epochs=None, seed=0)
    for stream in (
        numbers(0, num_epochs=None),
        fl.read_tfrecords(write_shards(tmp_path, [0, 0]), num_epochs=None).batch(2),
        endless.shuffle(20).filter(lambda x: False),
        endless.flat_map(lambda x: []),
        endless.map(lambda x: {"t": []}).pack("t", 4),
        endless.map(fl.ops.Reshape([2])).skip_errors(None),
    ):
        assert "endless" in str(until_error(stream)[1])


def test_a_rare_element_is_not_taken_for_an_empty_epoch():
    rare = numbers(3000, num_epochs=None, shuffle=True, seed=0).shuffle(50).filter(lambda x: x == 7)
    assert list(itertools.islice(rare, 5)) == [7] * 5
