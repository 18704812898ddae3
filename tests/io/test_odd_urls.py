"""Names behind URLs stay text, and their signatures stay private."""

import os
import zipfile

import fsspec
import pytest
from support import framed, write

import feedline as fl
from feedline.compat import v1 as tf

NAMES = sorted(["a", "a::b", "a::b::c", "::", "a::file:", "a;b", "a[1]", "a*", "a b%20", "a@b#c"])


@pytest.fixture(params=["memory://", "file://", "simplecache::memory://"])
def folder(request, tmp_path):
    return f"{request.param}{tmp_path}"


def test_odd_names_are_written_listed_and_read(folder, tmp_path):
    for name in NAMES:
        write(f"{folder.rpartition('::')[2]}/{name}", [name.encode()])
    expected = [name.encode() for name in NAMES]
    assert list(fl.read_tfrecords(f"{folder}/*")) == expected
    assert list(fl.TFRecordArray(f"{folder}/*", cache_dir=tmp_path / ".cache")) == expected
    assert list(fl.read_tfrecords(f"{folder}/a::b")) == [b"a::b"]
    with tf.gfile.GFile(f"{folder}/a::b", "rb") as file:
        assert file.read() == framed(b"a::b")


def test_a_listed_name_with_colons_in_each_store(store):
    if store.kind == "http":
        pytest.skip("it has no listings")
    store.files |= {"odd/a": framed(b"a"), "odd/a::b": framed(b"a::b")}
    stream = fl.read_tfrecords(f"{store.root}/odd/*", storage_options=store.options())
    assert list(stream) == [b"a", b"a::b"]


def test_a_chain_into_an_archive_is_still_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as file:
        file.writestr("a", framed(b"a"))
    for archive in f"file://{tmp_path}/x.zip", f"{tmp_path}/x.zip":
        assert list(fl.read_tfrecords(f"zip://*::{archive}")) == [b"a"]


@pytest.mark.parametrize("scheme", ["file://", "local://", "simplecache::file://"])
def test_a_link_and_a_mode_survive_a_write_through_a_url(tmp_path, scheme):
    os.chmod(write(tmp_path / "real", [b"old"]), 0o600)
    (tmp_path / "link").symlink_to("real")
    write(f"{scheme}{tmp_path}/link", [b"new"])
    assert (tmp_path / "real").read_bytes() == framed(b"new")
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["link", "real"]


@pytest.mark.parametrize(
    "reader",
    [
        fl.TFRecordReader,
        fl.WholeFileReader,
        fl.TextLineReader,
        lambda: fl.FixedLengthRecordReader(1),
    ],
)
def test_no_origin_or_key_holds_a_signature(tmp_path, reader):
    url = f"memory://{tmp_path}/data"
    fsspec.filesystem("memory").pipe(f"{url}?signature=MADE-UP", framed(b"record"))
    names = fl.string_input_producer(f"{url}?signature=MADE-UP", num_epochs=1)
    origin = next(iter(names.read(reader(), with_origin=True)))["origin"]
    with names.start() as feed:
        key, _ = reader().read(feed)
    assert origin == key
    assert key.removesuffix(b":0").removesuffix(b":1") == url.encode()


def test_a_cached_copy_of_another_version_is_fetched_again(tmp_path):
    options = {"simplecache": {"cache_storage": str(tmp_path / "cache")}}
    for time, record in enumerate([b"old", b"new"], 1):
        os.utime(write(tmp_path / "x", [record]), (time, time))
        stream = fl.read_tfrecords(f"simplecache::file://{tmp_path}/x", storage_options=options)
        assert list(stream) == [record]
