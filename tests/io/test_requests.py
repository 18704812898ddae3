"""Which requests reading and indexing make, and how many are in flight."""

import os
import pickle
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, framed, masked_crc, plain, run, run_python, write

import feedline as fl


def served(web, tmp_path, records):
    with open(write(tmp_path / "file", records), "rb") as file:
        web.files["file"] = file.read()
    return f"{web.root}/file"


@pytest.mark.parametrize("size", [1000, 300_000, 5_000_000])
def test_indexing_takes_no_more_requests_than_streaming(web, tmp_path, size):
    url = served(web, tmp_path, [bytes(size)] * (20_000_000 // size))
    count = sum(1 for _ in fl.read_tfrecords(url))
    streaming = web.counts.copy()
    web.counts.clear()
    assert len(fl.TFRecordArray(url, cache_dir=tmp_path)) == count
    assert web.counts <= streaming


def test_ranks_that_share_a_cache_index_a_file_once(web, tmp_path):
    web.delay = 0.3
    program = "import sys, feedline as fl; fl.TFRecordArray(sys.argv[1], cache_dir=sys.argv[2])"
    command = [sys.executable, "-c", program, f"{web.root}/data/train-0", tmp_path]
    ranks = [subprocess.Popen(command) for _ in range(3)]
    assert [rank.wait() for rank in ranks] == [0] * 3
    assert web.counts["ranges"] == 3
    assert len(os.listdir(tmp_path)) == 1


@pytest.mark.parametrize(
    "finish",
    [
        lambda rows: rows.batch(200),
        lambda rows: rows.map(len).batch(4),
        lambda rows: rows.skip_errors().batch(200),
    ],
    ids=["large batches", "small batches", "elements"],
)
def test_one_thread_keeps_64_reads_in_flight(web, tmp_path, finish):
    records = fl.TFRecordArray(served(web, tmp_path, [bytes(100_000)] * 400))
    web.delay = 0.2
    run(finish(fl.from_rows(records, shuffle=True, seed=0)).map(len), num_threads=1)
    assert web.most_in_flight == 64


def test_a_rank_asks_only_for_its_own_rows(web):
    records = fl.TFRecordArray(f"{web.root}/data/train-1")
    web.counts.clear()
    run(fl.from_rows(records, shuffle=True, seed=0).batch(20, remainder="drop").split_batches(1, 4))
    assert web.counts["bytes"] == 25 * 1016


def test_rows_in_order_share_requests(web, shards):
    records, expected = (
        fl.TFRecordArray(f"{web.root}/data/train-1"),
        run(fl.read_tfrecords(shards / "train-1")),
    )
    web.counts.clear()
    assert (run(fl.from_rows(records)), web.counts["ranges"]) == (expected, 1)
    assert list(records) == expected
    assert web.counts["ranges"] <= 20


@pytest.mark.parametrize("name", ["train-0", "train-1"])
@pytest.mark.parametrize("block", [10, 50])
def test_a_block_is_one_request_ahead_of_the_pool(web, shards, name, block):
    def stream(files):
        rows = fl.from_rows(fl.TFRecordArray(files), shuffle=True, seed=0, block=block)
        return rows.shuffle(30).batch(10)

    remote = stream(f"{web.root}/data/{name}")
    web.counts.clear()
    assert run(remote) == run(stream(shards / name))
    assert 1 <= web.counts["ranges"] <= 100 // block  # neighbours may share one
    assert web.counts["bytes"] == len(web.files[f"data/{name}"])


def test_a_slow_store_gets_more_than_64_requests_at_once(web, tmp_path):
    web.delay = 0.2
    records = fl.TFRecordArray(served(web, tmp_path, [bytes(100)] * 600))
    assert len(run(fl.from_rows(records, shuffle=True, seed=0).batch(200))) == 3
    assert web.most_in_flight > 64


def test_one_record_is_one_request_for_its_bytes(web):
    records = fl.TFRecordArray(f"{web.root}/data/train-0")
    web.counts.clear()
    assert [len(records[number]) for number in (0, 1, 50)] == [100_000] * 3
    assert +web.counts == {"ranges": 3, "bytes": 3 * 100_016}


def test_early_reads_keep_to_the_memory_limit(web):
    records = fl.TFRecordArray(f"{web.root}/data/train-0")
    web.delay, web.most_in_flight = 0.01, 0
    stream = fl.from_rows(records, shuffle=True, seed=0).map(len).batch(50)
    assert run(stream, memory_limit=4 << 20, num_threads=1) == [[100_000] * 50] * 2
    assert web.most_in_flight <= 20


def test_tokens_are_read_together_too(web, tmp_path):
    tokens, lengths = np.arange(600, dtype=np.uint16), np.full(200, 3, np.int32)
    index = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, 200, 1) + lengths.tobytes()
    index += (np.arange(200) * 6).tobytes() + bytes(8)
    web.files |= {"tokens.bin": tokens.tobytes(), "tokens.idx": index}
    for length in 3, None:
        rows = fl.TokenArray(f"{web.root}/tokens.bin", length)
        web.delay, web.most_in_flight = 0.05, 0
        got = run(fl.from_rows(rows, shuffle=True, seed=0))
        assert sorted(got) == tokens.reshape(-1, 3).tolist()
        assert web.most_in_flight > 16


def test_a_list_of_urls_is_looked_up_together(web):
    web.files |= {str(number): framed(b"x") for number in range(40)}
    web.delay = 0.2
    urls = [f"{web.root}/{number}" for number in range(40)]
    assert fl.match_filenames_once(urls) == sorted(urls)
    assert web.counts["look-ups"] == 40
    assert web.most_in_flight > 16


def test_a_tfds_url_may_have_a_query(web):
    folder = ROOT / "tests/data/tfds/numbers/1.0.0"
    web.upload(folder, "numbers")
    web.token = "signature=made-up"
    stream = fl.read_tfds(f"{web.root}/numbers?signature=made-up", "train")
    assert run(stream) == run(fl.read_tfds(folder, "train"))


def test_a_forked_child_reads_on(web, shards):
    program = """
        import os, sys, feedline as fl
        records = fl.TFRecordArray(sys.argv[1])
        stream = fl.from_rows(records, shuffle=True, seed=0)
        expected, last = list(stream), records[99]
        if os.fork() == 0:
            os._exit(list(stream) != expected or records[99] != last)
        print(os.wait()[1])
    """
    assert run_python(program, f"{web.root}/data/train-1") == "0\n"


def test_a_copy_of_a_file_keeps_its_index(tmp_path):
    path = write(tmp_path / "data", [b"abc"] * 3)
    records = fl.TFRecordArray(path, cache_dir=tmp_path / "cache")
    (cache,) = (tmp_path / "cache").iterdir()
    written = cache.stat().st_ino
    os.replace(shutil.copy2(path, tmp_path / "copy"), path)
    assert records[0] == pickle.loads(pickle.dumps(records))[0] == b"abc"
    assert cache.stat().st_ino == written


def test_an_index_of_version_1_with_its_inode_still_serves(tmp_path):
    path = write(tmp_path / "data", [b"abc"] * 3)
    fl.TFRecordArray(path, cache_dir=tmp_path / "cache")
    (cache,), status = (tmp_path / "cache").iterdir(), os.stat(path)
    version = b"%d-%d.%d" % (status.st_ino, *divmod(status.st_mtime_ns, 10**9))
    body = (
        b"FLINDEX1" + struct.pack("<Q", len(version)) + version + struct.pack("<4Q", 0, 19, 38, 57)
    )
    rotated = (struct.unpack("<I", masked_crc(body))[0] - 0xA282EAD8) & 0xFFFFFFFF
    old = body + struct.pack("<I", (rotated << 15 | rotated >> 17) & 0xFFFFFFFF)
    cache.write_bytes(old)
    assert plain(list(fl.TFRecordArray(path, cache_dir=tmp_path / "cache"))) == [b"abc"] * 3
    assert cache.read_bytes() == old
