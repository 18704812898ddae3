import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from chains import SPEC, jitter
from support import ID, flip, numbers, run, until_error, write, write_shards

import feedline as fl
from feedline.errors import DataLossError


@pytest.fixture
def files(tmp_path):
    return write_shards(tmp_path, [9, 0, 14, 6])


@pytest.mark.parametrize("count", [1, 3, 4, 7])
def test_shards_together_give_every_record_once_an_epoch(files, count):
    shards = [
        fl.read_tfrecords(files, num_epochs=3, shuffle=True, seed=0, shard=(index, count))
        for index in range(count)
    ]
    seen = [row["id"] for shard in shards for row in shard.parse_example(ID).shuffle(5)]
    assert sorted(seen) == sorted(list(range(29)) * 3)


def joined(batches):
    return {key: [row for batch in batches for row in batch[key]] for key in batches[0]}


@pytest.mark.parametrize("remainder", ["drop", "pad"])
@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    "finish",
    [
        lambda rows, **options: rows.batch(12, **options),
        lambda rows, **options: rows.batch(12, **options).skip(1).shuffle(2),
        lambda rows, **options: rows.batch(12, **options).map(np.cumsum, key="id"),
        lambda rows, **options: rows.map(np.array, key="tokens").batch(
            12, dynamic_pad=True, **options
        ),
    ],
)
def test_the_ranks_shares_make_up_each_batch(files, remainder, indexed, finish):
    records = (
        fl.slice_input_producer(fl.TFRecordArray(files), num_epochs=1, seed=0)
        if indexed
        else fl.read_tfrecords(files, shuffle=True, seed=0).shuffle(6)
    )
    batches = finish(records.parse_example(SPEC).random_map(jitter, "id"), remainder=remainder)
    whole = run(batches)
    for count in (1, 4, 12):
        ranks = [run(batches.split_batches(index, count)) for index in range(count)]
        assert [joined(shares) for shares in zip(*ranks, strict=True)] == whole


def test_a_state_loads_under_another_number_of_ranks():
    batches = numbers(5000, shuffle=True, seed=0, num_epochs=2).shuffle_batch(
        600, min_after_dequeue=50, remainder="drop"
    )
    with batches.split_batches(3, 4).start() as feed:
        for _ in range(7):
            next(feed)
        state = feed.state_dict()
    halves = [run(batches.split_batches(index, 2), state=state) for index in range(2)]
    assert [left + right for left, right in zip(*halves, strict=True)] == run(batches)[7:]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda files: numbers(9, shuffle=True).shard(0, 2), "without a seed"),
        (
            lambda files: numbers(9).shuffle(3).batch(2, remainder="drop").split_batches(0, 2),
            "without a seed",
        ),
        (lambda files: fl.mix([numbers(9), numbers(9)]).shard(0, 2), "without a seed"),
        (lambda files: fl.read_tfrecords(files, shuffle=True, shard=(0, 2)), "without a seed"),
        (lambda files: numbers(9).random_map(jitter).filter(bool).shard(0, 2), "without a seed"),
        (
            lambda files: numbers(9).map(fl.ops.RandomCrop(2)).flat_map(list).shard(0, 2),
            "without a seed",
        ),
        (
            lambda files: (
                fl.mix([numbers(9, seed=0), numbers(9)]).random_map(jitter).filter(bool).shard(0, 2)
            ),
            "without a seed",
        ),
        (lambda files: fl.string_input_producer(files, seed=0).shard(0, 5), "4 file names"),
        (lambda files: numbers(2).shard(0, 3), "empty"),
        (lambda files: numbers(9).shard(2, 2), "index must be at most 1"),
        (lambda files: numbers(9).split_batches(0, 2), "must follow a batch"),
        (lambda files: numbers(9).batch(2).split_batches(0, 2), "remainder"),
        (lambda files: numbers(9).batch(3, remainder="pad").split_batches(0, 2), "divide"),
        (
            lambda files: numbers(9).shard(0, 2).batch(2, remainder="pad").split_batches(0, 2),
            "follow shard",
        ),
        (
            lambda files: (
                numbers(9).batch(2, remainder="pad").split_batches(0, 2).take(3).filter(len)
            ),
            "not filter",
        ),
    ],
)
def test_unsound_sharding_is_refused_when_it_is_built(files, make, words):
    with pytest.raises(ValueError, match=words):
        make(files)


def test_draws_that_cannot_differ_or_choose_nothing_may_be_sharded():
    chosen = numbers(40, seed=0).random_map(jitter).filter(lambda number: number < 50_000)
    assert run(chosen.shard(1, 2)) == run(chosen)[1::2]
    unseeded = numbers(6).filter(bool).random_map(jitter)
    assert [number % 1000 for number in unseeded.shard(1, 2)] == [2, 4]


def test_len_is_right_or_refused(files):
    base = numbers(10, num_epochs=3, seed=0)
    for stream in (
        base.map(abs).shuffle(4),
        base.shard(1, 4).batch(3),
        base.skip(40),
        base.take(7).batch(2, remainder="drop").split_batches(1, 2),
        numbers(3, num_epochs=None).take(11),
        fl.mix([base, base.take(2)], stop="all"),
        fl.string_input_producer(files, num_epochs=2).read(fl.WholeFileReader()),
    ):
        assert len(stream) == len(run(stream))
    for stream in (
        numbers(3, num_epochs=None),
        base.filter(bool),
        fl.read_tfrecords(files).take(3),
    ):
        assert stream
        with pytest.raises(TypeError, match="this stream"):
            len(stream)


def test_a_record_array_is_a_sequence(files):
    records = list(fl.read_tfrecords(files))
    array = fl.TFRecordArray(files)
    assert (len(array), array[9], array[-1]) == (29, records[9], records[-1])
    for part in (slice(5, 20), slice(None, None, -3), slice(40, 50)):
        assert list(pickle.loads(pickle.dumps(array[part]))) == records[part]
        assert (
            run(fl.slice_input_producer(array[part], num_epochs=1, shuffle=False)) == records[part]
        )
    with pytest.raises(IndexError):
        array[29]


def test_the_index_is_cached_and_rebuilt_when_it_must_be(tmp_path):
    (tmp_path / "data").mkdir()
    path = write(tmp_path / "data" / "a", [b"a", b"b" * 50_000, b"c" * 200_000, b"d"])

    def sizes():
        return [len(record) for record in fl.TFRecordArray(path, cache_dir=tmp_path / "cache")]

    with ThreadPoolExecutor(8) as pool:
        assert [job.result() for job in [pool.submit(sizes) for _ in range(8)]] == [
            [1, 50_000, 200_000, 1]
        ] * 8
    (cache,) = (tmp_path / "cache").iterdir()
    sound, inode = cache.read_bytes(), cache.stat().st_ino
    sizes()
    assert cache.stat().st_ino == inode
    for damaged in (b"", sound[:-1], sound[:-9] + b"\1" + sound[-8:], sound.replace(b"X1", b"X2")):
        cache.write_bytes(damaged)
        assert sizes() == [1, 50_000, 200_000, 1]
        assert cache.read_bytes() == sound
    write(path, [b"a" * 2, b"b" * 49_999, b"c" * 200_000, b"d"])
    assert sizes() == [2, 49_999, 200_000, 1]
    assert os.listdir(tmp_path / "data") == ["a"]


def test_a_cache_folder_that_cannot_be_written_is_no_failure(files):
    assert len(fl.TFRecordArray(files, cache_dir="/proc/no/such/folder")) == 29


def test_a_cache_folder_may_start_at_home(files, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    fl.TFRecordArray(files, cache_dir="~/cache")
    assert len(os.listdir(tmp_path / "home" / "cache")) == len(files)


def test_a_list_of_record_arrays_is_not_read_into_rows(files):
    with pytest.raises(TypeError, match="all the files to one TFRecordArray"):
        fl.slice_input_producer([fl.TFRecordArray(files[0])] * 2)


def test_files_that_cannot_be_indexed(tmp_path):
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"gzip.*read_tfrecords"):
        fl.TFRecordArray(write(tmp_path / "a", [b"x"], "gzip"))
    (tmp_path / "a").write_bytes(open(write(tmp_path / "b", [b"x", b"y"]), "rb").read()[:-1])  # noqa: SIM115
    with pytest.raises(DataLossError, match="record 1, offset 17: the file is cut short"):
        fl.TFRecordArray(tmp_path / "a")


def test_errors_in_a_global_shuffle_name_file_and_record(tmp_path):
    files = [write(tmp_path / "a", [{"id": 1}] * 3), write(tmp_path / "b", [{"id": 1}, {"x": 1}])]
    stream = fl.slice_input_producer(fl.TFRecordArray(files)[1:], seed=0)
    _, error = until_error(stream.parse_example(ID).batch(4))
    assert (error.path, error.record, error.key) == (files[1], 1, "id")
    flip(files[0], -6)
    _, error = until_error(stream.batch(4))
    assert (type(error), error.path, error.record) == (DataLossError, files[0], 2)


def test_a_file_replaced_after_indexing_is_an_error(tmp_path):
    array = fl.TFRecordArray(write(tmp_path / "a", [b"old"]))
    write(tmp_path / "a", [b"new"])
    with pytest.raises(DataLossError, match="changed since it was indexed"):
        array[0]
