"""The disk cache spares requests, and nothing that happens to it changes the output."""

import os
import random
import shutil
import signal
import stat
import zlib

import programs
import pytest
from store_servers import TOKEN, Reply
from support import flip, framed, run, run_python, write

import feedline as fl
from feedline._io.remote.cache.filling import BLOCK_BYTES
from feedline._io.remote.cache.keys import key_of

# Prints a checksum of the file at a URL, which it reads through a cache with a rank's own order.
READER = """
import sys, zlib, feedline as fl
url, cache, seed = sys.argv[1:4]
rows = fl.from_rows(fl.TFRecordArray(url), shuffle=True, seed=int(seed))
print(sum(map(zlib.crc32, rows.start(disk_cache=cache))))
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def url(web):
    """Of 10 MB."""
    return f"{web.root}/data/train-0"


@pytest.fixture(scope="module")
def expected(shards):
    return run(fl.read_tfrecords(shards / "train-0"))


@pytest.fixture(params=["in sequence", "at random"])
def stream(request, url):
    if request.param == "in sequence":
        return fl.read_tfrecords(url)
    return fl.from_rows(fl.TFRecordArray(url))


def blocks_in(cache):
    return sorted(cache.glob("*/*/*[0-9]"))


def bytes_in(cache):
    return sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())


def fetched(server, stream, expected, **options):
    """The bytes that the server sends while `stream` gives what is expected."""
    server.counts.clear()
    assert run(stream, **options) == expected
    return server.counts["bytes"]


def checksum(records):
    return str(sum(map(zlib.crc32, records)))


def test_each_store_is_read_once_for_all_ways_of_reading(store, shards, cache):
    url, options = f"{store.root}/data/train-1", {"storage_options": store.options()}
    local, rows = fl.TFRecordArray(shards / "train-1"), fl.TFRecordArray(url, **options)
    assert fetched(store, fl.from_rows(rows), list(local), disk_cache=cache) == 101_600
    assert fetched(store, fl.read_tfrecords(url, **options), list(local), disk_cache=cache) == 0
    for order in {"shuffle": True, "seed": 0}, {"shuffle": True, "seed": 0, "block": 8}:
        expected = run(fl.from_rows(local, **order))
        assert fetched(store, fl.from_rows(rows, **order), expected, disk_cache=cache) == 0
    assert fetched(store, fl.from_rows(rows), list(local)) == 101_600


def test_a_shuffle_fetches_each_block_once(web, url, shards, cache):
    order = {"shuffle": True, "seed": 0, "num_epochs": 2}
    expected = run(fl.from_rows(fl.TFRecordArray(shards / "train-0"), **order))
    stream = fl.from_rows(fl.TFRecordArray(url), **order)
    assert fetched(web, stream, expected, disk_cache=cache) <= 1.1 * len(web.files["data/train-0"])


def test_a_new_version_of_the_same_size_is_read(store, cache):
    url, options = f"{store.root}/data/changing", {"storage_options": store.options()}
    for record in b"old", b"new", b"old":
        store.files["data/changing"] = framed(record)
        assert run(fl.read_tfrecords(url, **options), disk_cache=cache) == [record]
        assert run(fl.from_rows(fl.TFRecordArray(url, **options)), disk_cache=cache) == [record]


def test_a_row_set_notices_a_new_version_though_it_has_the_old_one_cached(web, cache):
    web.files["file"] = framed(b"old")
    stream = fl.from_rows(fl.TFRecordArray(f"{web.root}/file"))
    assert run(stream, disk_cache=cache) == [b"old"]
    web.files["file"] = framed(b"new")
    with pytest.raises(fl.errors.FailedPreconditionError, match="changed"):
        run(stream, disk_cache=cache)


def test_a_file_without_a_version_is_not_kept(web, cache):
    answer = web.answer
    web.answer = lambda request: answer(request)._replace(headers={})
    for record in b"old", b"new":
        web.files["file"] = framed(record)
        assert run(fl.read_tfrecords(f"{web.root}/file"), disk_cache=cache) == [record]
    assert blocks_in(cache) == []


def test_it_serves_nobody_whom_the_store_refuses(web, stream, cache):
    run(stream, disk_cache=cache)
    web.token = TOKEN
    with pytest.raises(PermissionError):
        run(stream, disk_cache=cache)


@pytest.mark.parametrize(
    "damage",
    [
        lambda block, other: flip(block, 1234),
        lambda block, other: flip(block, BLOCK_BYTES + 1),
        lambda block, other: os.truncate(block, 5000),
        lambda block, other: block.write_bytes(bytes(block.stat().st_size)),
        lambda block, other: shutil.copy(other, block),
    ],
    ids=["data", "checksum", "cut", "zeros", "misplaced"],
)
def test_a_torn_block_is_fetched_again(web, stream, expected, cache, damage):
    run(stream, disk_cache=cache)
    damage(*blocks_in(cache)[1:3])
    assert fetched(web, stream, expected, disk_cache=cache) > 0
    assert fetched(web, stream, expected, disk_cache=cache) == 0


@pytest.mark.parametrize("call", ["pwrite", "replace"], ids=["in the ledger", "in a block"])
def test_a_killed_process_leaves_it_usable(web, url, expected, cache, call):
    killer = f"""
import itertools, os
calls, real = itertools.count(), os.{call}
os.{call} = lambda *given: os.kill(os.getpid(), 9) if next(calls) == 1 else real(*given)
"""
    with programs.start("-c", killer + READER, url, cache, 0) as process:
        assert process.wait() == -signal.SIGKILL
    stream = fl.read_tfrecords(url)
    assert fetched(web, stream, expected, disk_cache=cache) > 0
    assert fetched(web, stream, expected, disk_cache=cache) == 0
    assert list(cache.rglob("*.part")) == []


def test_a_disk_that_takes_only_part_of_a_block_costs_one_warning(url, expected, cache):
    full = """
import logging, resource, sys
logging.basicConfig(stream=sys.stdout)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
"""
    warning, result = run_python(full + READER, url, cache, 0).splitlines()
    assert "cannot add to the disk cache" in warning
    assert result == checksum(expected)
    assert all(block.stat().st_size < 100_000 for block in blocks_in(cache))  # the file's last
    assert run(fl.read_tfrecords(url), disk_cache=cache) == expected


def test_a_folder_that_cannot_be_made_costs_one_warning(stream, expected, cache, caplog):
    cache.write_text("a file")
    assert run(stream, disk_cache=cache) == expected
    assert ["cannot add to the disk cache" in one for one in caplog.messages] == [True]


def test_it_may_be_deleted_at_any_time(web, url, expected, cache):
    stream = fl.from_rows(fl.TFRecordArray(url), num_epochs=3)
    with stream.start(disk_cache=cache, memory_limit=4 << 20) as feed:
        for number, record in enumerate(feed):
            assert record == expected[number % 100]
            if number % 17 == 0:
                shutil.rmtree(cache, ignore_errors=True)
    assert number == 299
    run(stream, disk_cache=cache)
    assert fetched(web, stream, expected * 3, disk_cache=cache) == 0


def test_it_goes_on_if_deleted_just_as_it_is_found(stream, expected, cache, caplog, monkeypatch):
    mkdir, deleted = os.mkdir, []

    def mkdir_beside_a_cleaner(path, *mode):
        try:
            mkdir(path, *mode)
        except FileExistsError:
            if not deleted and os.path.basename(path).startswith("feedline-"):
                deleted.append(path)
                shutil.rmtree(path)
            raise

    monkeypatch.setattr(os, "mkdir", mkdir_beside_a_cleaner)
    assert run(stream, disk_cache=cache) == expected
    assert (len(deleted), caplog.messages) == (1, [])


def test_eight_ranks_fill_it_together(web, url, expected, cache):
    stream = fl.from_rows(fl.TFRecordArray(url))  # whose index the ranks find
    web.counts.clear()
    ranks = [programs.start("-c", READER, url, cache, rank) for rank in range(8)]
    assert [programs.finish(rank) for rank in ranks] == [[checksum(expected)]] * 8
    assert web.counts["bytes"] < 2 * len(web.files["data/train-0"])
    assert fetched(web, stream, expected, disk_cache=cache) == 0


def test_data_beyond_the_limit_keeps_a_fixed_part_there(web, stream, expected, cache):
    options = {"disk_cache": cache, "disk_cache_limit": 5_000_000}
    first = fetched(web, stream, expected, **options)
    kept = blocks_in(cache)
    assert 4_000_000 < bytes_in(cache) <= 5_000_000
    assert fetched(web, stream, expected, **options) < first
    assert blocks_in(cache) == kept


def test_a_new_source_evicts_what_is_no_longer_used(web, url, expected, cache):
    options = {"disk_cache": cache, "disk_cache_limit": 12_000_000}
    run(fl.read_tfrecords(url), **options)
    web.files["other"] = web.files["data/train-0"]
    other = fl.read_tfrecords(f"{web.root}/other")
    assert [fetched(web, other, expected, **options) > 0 for _ in range(2)] == [True, False]
    assert bytes_in(cache) <= 12_000_000


def test_only_a_signed_url_loses_parameters_in_its_name():
    def key(query):
        return key_of(f"http://host/d?{query}", {}, 3, "date")

    assert key("policy=ppo") != key("policy=dqn")
    assert key("Policy=a&Signature=b") == key("Policy=c&Signature=d")


def test_its_files_are_private_and_hold_no_signature(web, url, expected, cache):
    usual = os.umask(0)
    try:
        run(fl.read_tfrecords(f"{url}?X-Amz-Signature=first-secret"), disk_cache=cache)
    finally:
        os.umask(usual)
    for path in cache.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert "secret" not in str(path.relative_to(cache))
        assert path.is_dir() or b"secret" not in path.read_bytes()
    signed_anew = fl.read_tfrecords(f"{url}?X-Amz-Signature=second-secret")
    assert fetched(web, signed_anew, expected, disk_cache=cache) == 0


def test_a_link_in_place_of_its_folder_is_not_written_through(url, expected, cache, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    cache.mkdir()
    (cache / f"feedline-{os.geteuid()}").symlink_to(elsewhere)
    assert run(fl.read_tfrecords(url), disk_cache=cache) == expected
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize("protocol", ["simplecache", "filecache"])
def test_a_url_may_ask_for_it(web, url, expected, protocol):
    stream = fl.read_tfrecords(f"{protocol}::{url}")
    assert fetched(web, stream, expected) == len(web.files["data/train-0"])
    web.counts.clear()
    assert run(stream) == list(fl.TFRecordArray(f"{protocol}::{url}")) == expected
    assert web.counts["bytes"] == 0


def test_simplecache_shares_its_folder_with_disk_cache(web, url, expected, cache):
    options = {"simplecache": {"cache_storage": str(cache)}}
    run(fl.read_tfrecords(f"simplecache::{url}", storage_options=options))
    assert fetched(web, fl.read_tfrecords(url), expected, disk_cache=cache) == 0


def test_simplecache_notices_a_new_file_of_the_same_size(tmp_path):
    for record in b"old", b"new":
        url = write(f"memory://{tmp_path.name}/file", [record])
        assert run(fl.read_tfrecords(f"simplecache::{url}")) == [record]


def test_simplecache_reads_from_a_server_that_answers_no_ranges(web, url, expected):
    whole = Reply(200, web.files["data/train-0"], {"ETag": '"1"'})
    web.answer = lambda request: whole
    assert run(fl.read_tfrecords(f"simplecache::{url}")) == expected


def test_whole_files_of_an_op_are_kept_too(web, cache):
    rng = random.Random(0)
    files = {f"small/{number}": rng.randbytes(number * 1000) for number in range(5)}
    web.files |= files
    stream = fl.from_rows([f"{web.root}/{name}" for name in files]).map(fl.ops.ReadFile())
    sent = [fetched(web, stream, [*files.values()], disk_cache=cache) for _ in range(2)]
    assert sent == [10_000, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"disk_cache": "s3://bucket/cache"}, "folder on this machine"),
        ({"disk_cache_limit": 10}, "needs disk_cache"),
        ({"disk_cache": "cache", "disk_cache_limit": 0}, "disk_cache_limit"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        fl.from_rows([1]).start(**options)
