import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from protobuf_example import parse
from support import ID, run, run_python

import feedline as fl


def ids(files):
    return [example["id"] for example in run(fl.read_tfrecords(files).parse_example(ID))]


@pytest.mark.parametrize("compression", [None, "gzip", "zlib"])
def test_records_are_dealt_in_turn_and_appear_on_close(tmp_path, compression):
    with fl.ShardedWriter(tmp_path / "x", num_shards=3, compression=compression) as writer:
        writer.write({"id": 0})
        writer.write_batch({"id": np.arange(1, 7)})
        assert not list(tmp_path.glob("x*"))
    writer.close()
    assert writer.paths == [f"{tmp_path}/x-0000{i}-of-00003" for i in range(3)]
    assert [ids(path) for path in writer.paths] == [[0, 3, 6], [1, 4], [2, 5]]
    assert len(run(fl.read_tfrecords(writer.paths, compression=compression))) == 7


def test_a_shard_appears_when_it_is_full(tmp_path):
    with fl.ShardedWriter(tmp_path / "x", shard_bytes=100) as writer:
        for size in (34, 34):
            writer.write(bytes(size))
        assert writer.paths == [f"{tmp_path}/x-00000"]
        for size in (4, 500, 4):
            writer.write(bytes(size))
    assert list(map(os.path.getsize, writer.paths)) == [100, 20, 516, 20]
    assert len(os.listdir(tmp_path)) == 4


def test_a_batch_gives_the_examples_that_protobuf_reads(tmp_path):
    columns = {
        "tokens": fl.Ragged([1, -2, 3], [0, 3, 3]),
        "box": {"xy": np.array([[0.5, 1], [2, 3]])},
        "name": ["é", b"\xff\0"],
    }
    with fl.ShardedWriter(tmp_path / "x", num_shards=1) as writer:
        writer.write_batch(columns)
    rows = list(map(parse, fl.read_tfrecords(writer.paths)))
    assert [row["tokens"] for row in rows] == [("int64", [1, -2, 3]), ("int64", [])]
    assert [row["box/xy"] for row in rows] == [("float32", [0.5, 1]), ("float32", [2, 3])]
    assert [row["name"][1] for row in rows] == [["é".encode()], [b"\xff\0"]]


def test_the_rows_of_a_list_may_differ_in_length(tmp_path):
    columns = {
        "lists": [[5, 6], [], [7]],
        "nested": {"words": [[], ["é"], [b"a\0", "b"]]},
        "arrays": [np.array([]), np.array([[1, 2]]), np.array([[3, 4], [5, 6]])],
    }
    with fl.ShardedWriter(tmp_path / "x", num_shards=1) as writer:
        writer.write_batch(columns)
        with pytest.raises(TypeError, match="key 'deep'"):
            writer.write_batch({"deep": [[[1], [2, 3]], []]})
    rows = list(map(parse, fl.read_tfrecords(writer.paths)))
    assert [row["lists"] for row in rows] == [("int64", one) for one in columns["lists"]]
    assert [row["nested/words"][1] for row in rows] == [[], ["é".encode()], [b"a\0", b"b"]]
    assert [row["arrays"] for row in rows] == [("int64", one) for one in ([], [1, 2], [3, 4, 5, 6])]


def test_a_refused_batch_writes_nothing(tmp_path):
    with fl.ShardedWriter(tmp_path / "x", num_shards=1) as writer:
        with pytest.raises(ValueError, match=r"record 1, key 'id'.*too large"):
            writer.write_batch({"id": np.array([1, 2**63], np.uint64)})
        with pytest.raises(ValueError, match="key 'b': it has 1 rows"):
            writer.write_batch({"id": [1, 2], "b": [1]})
        writer.write_batch({"id": [5]})
    assert ids(writer.paths) == [5]


@pytest.mark.parametrize("size", [{"num_shards": 3}, {"shard_bytes": 5000}])
def test_threads_share_a_writer(tmp_path, size):
    with fl.ShardedWriter(tmp_path / "x", **size) as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: writer.write_batch({"id": row}), np.arange(2000).reshape(40, -1)))
    assert sorted(ids(writer.paths)) == list(range(2000))
    with pytest.raises(fl.errors.FailedPreconditionError, match="closed"):
        writer.write(b"")


@pytest.mark.parametrize("size", [{"num_shards": 3}, {"shard_bytes": 5000}])
def test_an_exception_leaves_nothing(tmp_path, size):
    writer = fl.ShardedWriter(tmp_path / "x", **size)
    writer.write(b"a")
    with pytest.raises(KeyError), writer:
        raise KeyError
    assert os.listdir(tmp_path) == []


def test_more_shards_than_descriptors(tmp_path):
    program = """
        import resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        with fl.ShardedWriter(sys.argv[1], num_shards=310, compression="gzip") as writer:
            writer.write_batch({"id": range(620)})
    """
    run_python(program, tmp_path / "x")
    assert sorted(ids(tmp_path / "x-*")) == list(range(620))


@pytest.mark.parametrize(
    "size", [{}, {"num_shards": 0}, {"num_shards": 10**9}, {"num_shards": 1, "shard_bytes": 1}]
)
def test_a_wrong_size_is_refused(tmp_path, size):
    with pytest.raises(ValueError, match="num_shards"):
        fl.ShardedWriter(tmp_path / "x", **size)
