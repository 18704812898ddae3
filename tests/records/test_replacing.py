"""Writers that meet earlier files, and writers that nobody closes."""

import os
import subprocess
import sys
import textwrap

import fsspec
import pytest
from support import ID, run, run_python

import feedline as fl

SIZES = [{"num_shards": 5}, {"num_shards": 2}, {"shard_bytes": 100}, {"shard_bytes": 10_000}]
WRITERS = [
    "fl.TFRecordWriter(sys.argv[1], 'gzip')",
    "fl.TFRecordWriter('file://' + sys.argv[1], 'zstd')",
    "fl.ShardedWriter(sys.argv[1], num_shards=2)",
    "fl.ShardedWriter(sys.argv[1], shard_bytes=100)",
]


def write_set(prefix, numbers, size):
    with fl.ShardedWriter(prefix, **size) as writer:
        writer.write_batch({"id": list(numbers)})


def ids(files):
    return sorted(row["id"] for row in run(fl.read_tfrecords(files).parse_example(ID)))


@pytest.mark.parametrize("scheme", ["", "file://", "memory://"])
@pytest.mark.parametrize("old", SIZES, ids=str)
@pytest.mark.parametrize("new", SIZES, ids=str)
def test_new_shards_replace_the_whole_set_and_nothing_else(tmp_path, scheme, old, new):
    prefix = f"{scheme}{tmp_path}/x[1]"
    write_set(prefix, range(40), old)
    for neighbour in f"{scheme}{tmp_path}/x1", f"{prefix}-more", f"{prefix}-00009":
        write_set(neighbour, [-1], {"num_shards": 1})
    write_set(prefix, range(100, 110), new)
    assert ids(f"{scheme}{tmp_path}/x*") == [-1] * 3 + list(range(100, 110))


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_the_earlier_set_stays_until_the_new_one_is_closed(tmp_path, size):
    write_set(tmp_path / "x", range(40), {"shard_bytes": 100})
    before = sorted(os.listdir(tmp_path))
    writer = fl.ShardedWriter(tmp_path / "x", **size)
    writer.write_batch({"id": range(100, 130)})
    with pytest.raises(KeyError), writer:
        raise KeyError
    writer.close()
    assert (sorted(os.listdir(tmp_path)), ids(tmp_path / "x-*")) == (before, list(range(40)))


def test_shards_stay_in_their_folder_after_a_chdir(tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path)
    with fl.ShardedWriter("x", shard_bytes=100) as writer:
        monkeypatch.chdir("other")
        writer.write_batch({"id": range(20)})
    assert ids(tmp_path / "x-*") == list(range(20))


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_a_dropped_writer_keeps_its_records(tmp_path, scheme):
    fl.TFRecordWriter(f"{scheme}{tmp_path}/a").write({"id": 1})
    fl.ShardedWriter(f"{scheme}{tmp_path}/b", num_shards=2).write({"id": 2})
    assert ids(f"{scheme}{tmp_path}/*") == [1, 2]
    assert len(fsspec.open_files(f"{scheme}{tmp_path}/*")) == 3


@pytest.mark.parametrize("writer", WRITERS)
def test_a_program_keeps_its_records_but_a_crash_replaces_nothing(tmp_path, writer):
    def run_program(first, ending):
        program = f"""
            import os, sys, feedline as fl
            writer = {writer}
            for i in range({first}, {first} + 10):
                writer.write({{"id": i}})
            if not os.fork():
                sys.exit()
            os.wait()
            {ending}
        """
        subprocess.run(
            [sys.executable, "-c", textwrap.dedent(program), tmp_path / "x"], check=False
        )
        return ids([tmp_path / name for name in os.listdir(tmp_path)])

    assert run_program(0, "raise KeyError") == list(range(10))
    assert run_program(10, "raise KeyError") == list(range(10))
    assert run_program(20, "") == list(range(20, 30))


def test_a_child_of_multiprocessing_keeps_its_records(tmp_path):
    program = """
        import multiprocessing, sys, feedline as fl

        def work():
            global writer
            writer = fl.TFRecordWriter(sys.argv[1])
            writer.write({"id": 1})

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
    """
    run_python(program, tmp_path / "x")
    assert ids(tmp_path / "x") == [1]


def test_a_writer_that_is_collected_on_the_event_loop_does_not_block_it():
    program = """
        import threading, fsspec.asyn, feedline as fl
        writers = [fl.TFRecordWriter("memory://x")]
        writers[0].write(b"record")
        fsspec.asyn.get_loop().call_soon_threadsafe(writers.clear)
        while not fsspec.filesystem("memory").exists("x"):
            threading.Event().wait(0.01)
        print(list(fl.read_tfrecords("memory://x")))
    """
    assert run_python(program, timeout=60) == "[b'record']\n"
