"""Arrays that are never read whole, and blocks."""

import collections
import itertools

import numpy as np
import pytest
from support import assert_resumes, flip, run, until_error, write

import feedline as fl

DATA = np.arange(103 * 2).reshape(103, 2)


class Watched:
    shape, dtype = DATA.shape, DATA.dtype

    def __init__(self):
        self.reads = []

    def __getitem__(self, rows):
        self.reads.append((rows.start, rows.stop))
        return DATA[rows]


def lazy_arrays(folder):
    h5py, zarr = pytest.importorskip("h5py"), pytest.importorskip("zarr")
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("x", data=DATA, chunks=(10, 2))
    chunked = zarr.create_array(folder / "a.zarr", data=DATA, chunks=(10, 1))
    np.save(folder / "a.npy", DATA.astype(">i8"))
    return [
        h5py.File(folder / "a.h5")["x"],
        chunked,
        np.load(folder / "a.npy", mmap_mode="r"),
        Watched(),
    ]


@pytest.mark.parametrize(
    "options", [{}, {"block": 10}, {"weights": np.arange(103)}, {"repeats": 2}]
)
def test_a_lazy_array_gives_what_it_would_in_memory(tmp_path, options):
    def streams(array):
        rows = fl.from_rows({"x": array, "n": np.arange(103)}, shuffle=True, seed=0, **options)
        part = fl.from_rows(fl.split(array, [0.3, 0.7], seed=0)[0])
        return rows.with_source(), rows.shuffle(9).batch(16), rows.map(dict).batch(7), part.batch(9)

    expected = list(map(run, streams(DATA)))
    for array in lazy_arrays(tmp_path):
        assert list(map(run, streams(array))) == expected


def test_a_state_of_an_array_loads_on_a_lazy_one():
    with fl.from_rows(Watched(), shuffle=True, seed=0).start() as feed:
        next(feed)
        state, rest = feed.state_dict(), [row.tolist() for row in feed]
    assert run(fl.from_rows(Watched(), shuffle=True, seed=0), state=state) == rest


def test_each_block_is_read_once_and_in_one_go():
    rows = fl.from_rows(array := Watched(), shuffle=True, seed=0, block=10)
    order = [row[0] // 2 for row in run(rows)]
    assert sorted(order) == list(range(103)) != order
    assert all(b == a + 1 for a, b in itertools.pairwise(order) if b % 10)
    array.reads.clear()
    assert len(run(rows.shuffle(30).batch(8), num_threads=4)) == len(rows.batch(8)) == 13
    assert sorted(array.reads) == [(first, min(first + 10, 103)) for first in range(0, 103, 10)]


def test_a_shuffled_epoch_of_a_zarr_array_reads_each_chunk_once():
    zarr = pytest.importorskip("zarr")
    asked = collections.Counter()

    class Counting(zarr.storage.WrapperStore):
        async def get(self, key, *arguments, **options):
            asked[key] += 1
            return await super().get(key, *arguments, **options)

    array = zarr.create_array(Counting(zarr.storage.MemoryStore()), data=DATA, chunks=(10, 2))
    asked.clear()
    with fl.from_rows(array, shuffle=True, block=10).shuffle(40).batch(8).start() as feed:
        assert sum(len(batch) for batch in feed if feed.state_dict()) == 103
    assert asked == {f"c/{number}/0": 1 for number in range(11)}


def test_text_records_and_lists_of_hdf5(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["text"], file["fixed"] = ["é", "b"], np.array([b"ab", b"c"])
        file["record"] = np.array([(1, 0.5), (2, 1.5)], [("a", "i4"), ("b", "f4")])
        lists = file.create_dataset("lists", (2,), h5py.vlen_dtype("i4"))
        lists[0], lists[1] = [1], [2, 3]
    stream = fl.from_rows(h5py.File(tmp_path / "a.h5")).batch(2, dynamic_pad=True)
    assert run(stream) == [
        {
            "text": ["é", "b"],
            "fixed": [b"ab", b"c"],
            "record": {"a": [1, 2], "b": [0.5, 1.5]},
            "lists": [[1, 0], [2, 3]],
        }
    ]


def test_a_bad_record_in_a_block_goes_alone(tmp_path):
    path = write(tmp_path / "data", [b"%02d" % number for number in range(20)])
    flip(path, 18 * 7 + 12)
    stream = fl.from_rows(fl.TFRecordArray(path), block=5)
    delivered, error = until_error(stream)
    assert (len(delivered), error.record, error.path) == (7, 7, path)
    assert assert_resumes(stream.skip_errors()) == [b"%02d" % n for n in range(20) if n != 7]


@pytest.mark.parametrize("shuffle", [False, True])
def test_an_array_that_has_shrunk_is_an_error(tmp_path, shuffle):
    zarr = pytest.importorskip("zarr")
    array = zarr.create_array(tmp_path / "a", data=np.arange(10))
    rows = fl.from_rows(array, shuffle=shuffle, seed=0)
    array.resize((7,))
    for stream in rows.batch(10), rows.skip_errors():
        with pytest.raises(fl.errors.FailedPreconditionError, match="has changed"):
            run(stream)


def test_a_group_of_zarr_gives_dicts(tmp_path):
    group = pytest.importorskip("zarr").create_group(tmp_path / "a")
    group["x"], group["y"] = np.arange(2), np.ones(2)
    assert run(fl.from_rows(group)) == [{"x": 0, "y": 1}, {"x": 1, "y": 1}]
