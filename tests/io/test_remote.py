"""Remote files in memory and over HTTP: globs, reading ahead, failures and credentials."""

import contextlib
import http.server
import json
import random
import threading
import traceback

import fsspec
import pytest

import feedline as fl
from feedline._base.background import in_background
from feedline._base.text import without_credentials
from feedline._io import remote
from feedline._io.remote import read_ahead
from feedline._io.storage import Storage

BLOCK = read_ahead.BLOCK_BYTES


@pytest.fixture
def memory():
    fs = fsspec.filesystem("memory")
    yield fs
    fs.store.clear()


@pytest.fixture
def fetches(memory, monkeypatch):
    """The ranges that were asked of the store."""
    ranges, cat_file = [], type(memory).cat_file

    def spy(self, path, start=None, end=None):
        ranges.append((start, end))
        return cat_file(self, path, start, end)

    monkeypatch.setattr(type(memory), "cat_file", spy)
    return ranges


def test_globs_give_sorted_regular_files(memory):
    memory.pipe({"/d/b": b"22", "/d/a": b"1", "/d/[a]": b"", "/d/sub/c": b"333"})
    expected = {
        "memory://d/?": [("memory://d/a", 1), ("memory://d/b", 2)],
        "memory://d/**/c": [("memory://d/sub/c", 3)],
        "memory://d/[a]": [("memory://d/[a]", 0)],
        "memory://d/sub": [],
        "memory://e/*": [],
    }
    assert remote.match_each(list(expected), Storage()) == list(expected.values())


def test_sequential_reads_become_large_ranges_a_bounded_way_ahead(memory, fetches):
    data = random.Random(0).randbytes(BLOCK) * 10 + b"end"
    memory.pipe("/big", data)
    file, read = remote.open_file("memory://big", None), bytearray()
    while part := file.read(len(read), 250_000):
        read += part
        assert max(end for _, end in fetches) <= len(read) + read_ahead.MOST_BLOCKS * BLOCK
    assert read == data
    assert sorted(start for start, _ in fetches) == list(range(0, len(data), BLOCK))


def test_random_reads_from_several_threads_fetch_only_what_they_ask(memory, fetches):
    data = random.Random(0).randbytes(2 * BLOCK)
    memory.pipe("/big", data)
    file, offsets = remote.open_file("memory://big", None), range(len(data) - 5000, 0, -100_000)
    reads = [in_background(file.read, offset, 1000) for offset in offsets]
    assert [read.result() for read in reads] == [data[at : at + 1000] for at in offsets]
    assert {end - start for start, end in fetches} == {1000}


def test_a_store_that_pins_no_version_is_asked_at_the_end_of_a_file(memory):
    memory.pipe("/file", b"old-old")
    file = remote.open_file("memory://file", None)
    assert file.read(0, 4) == b"old-"
    memory.pipe("/file", b"new-new")
    with pytest.raises(fl.errors.FailedPreconditionError, match="changed"):
        file.read(4, 3)


def test_and_ahead_of_the_first_random_read(memory):
    memory.pipe("/tokens", b"old-old-")
    rows = fl.TokenArray("memory://tokens", 2, dtype="uint8")
    memory.pipe("/tokens", b"new-new-")
    with pytest.raises(fl.errors.FailedPreconditionError, match="changed"):
        next(iter(fl.from_rows(rows, shuffle=True)))


def test_a_writer_refuses_a_folder_at_once(tmp_path):
    with pytest.raises(fl.errors.InvalidArgumentError, match="it is a folder"):
        fl.TFRecordWriter(f"file://{tmp_path}")


def test_every_reader_and_the_writer_take_urls(memory):
    memory.pipe("/text", b"ab\ncd")
    files = fl.string_input_producer("memory://text", num_epochs=1)
    assert list(files.read(fl.TextLineReader())) == [b"ab", b"cd"]
    assert list(files.read(fl.WholeFileReader())) == [b"ab\ncd"]
    assert list(files.read(fl.FixedLengthRecordReader(2, hop_bytes=3))) == [b"ab", b"cd"]
    with fl.TFRecordWriter("memory://out/records") as writer:
        writer.write(b"one")
        assert memory.find("/out") == []
    assert memory.find("/out") == ["/out/records"]
    assert list(fl.read_tfrecords("memory://out/*")) == [b"one"]


@contextlib.contextmanager
def http_server(data, *, ranges=True, get_status=200):
    """Gives the URL of `data`, with a password and a signature in it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.answer(200, data)

        def do_GET(self):
            body = data
            if ranges and "Range" in self.headers:
                first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                body = data[first : last + 1]
            self.answer(get_status, body)
            self.wfile.write(body)

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def log_message(self, *args):
            pass

    pytest.importorskip("aiohttp")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://user:SECRET1@127.0.0.1:{server.server_port}/data?signature=SECRET2"
        server.shutdown()


@pytest.fixture
def two_records(tmp_path):
    with fl.TFRecordWriter(tmp_path / "data") as writer:
        writer.write(b"one")
        writer.write(b"two")
    return (tmp_path / "data").read_bytes()


def test_a_saved_state_holds_no_credentials(two_records):
    with http_server(two_records) as url, fl.read_tfrecords(url).start() as feed:
        assert next(feed) == b"one"
        assert "SECRET" not in json.dumps([feed.state_dict(), str(feed.stats())])


@pytest.mark.parametrize(
    ("status", "cut", "error"),
    [
        (500, 0, fl.errors.FailedPreconditionError),
        (403, 0, PermissionError),
        (404, 0, fl.errors.NotFoundError),
        (200, 2, fl.errors.DataLossError),
    ],
)
def test_errors_name_the_file_and_hold_no_credentials(two_records, monkeypatch, status, cut, error):
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0")
    data = two_records[: len(two_records) - cut]
    with http_server(data, get_status=status) as url, pytest.raises(error) as caught:
        list(fl.read_tfrecords(url))
    assert caught.value.path == without_credentials(url)
    assert caught.value.__context__ is None
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))


def test_a_server_that_ignores_ranges_is_refused():
    with http_server(b"0123456789", ranges=False) as url, pytest.raises(ValueError, match="range"):
        remote.open_file(url, None).read(2, 3)


def test_an_unknown_protocol_is_named():
    with pytest.raises(ValueError, match="nosuch"):
        fl.match_filenames_once("nosuch://a/b")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("https://user:pw@host/a?sig=1&b=2", "https://host/a"),
        ("https://token@host:8080/a", "https://host:8080/a"),
        ("ftp://user:p@ss@host/a", "ftp://host/a"),
        ("ftp://user:p?s#s@host/a", "ftp://host/a"),
        ("s3://key:se/cr+et@bucket/a", "s3://bucket/a"),
        ("simplecache::sftp://user:pw@host/a", "simplecache::sftp://host/a"),
        ("gs://bucket/train@10/part-?", "gs://bucket/train@10/part-?"),
        ("http://host:8080/logo@2x.png", "http://host:8080/logo@2x.png"),
        ("abfs://c@acct.dfs.core.windows.net/a?sig=1", "abfs://c@acct.dfs.core.windows.net/a"),
        ("/local/a@b?c=d", "/local/a@b?c=d"),
    ],
)
def test_without_credentials(name, shown):
    assert without_credentials(name) == shown
