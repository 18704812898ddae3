"""Remote files on a real S3 server: SeaweedFS, whose `weed` must be on the PATH."""

import json
import os
import random
import shutil
import time
from unittest import mock

import pytest
from support import run_python

import feedline as fl
from feedline._io.remote.stores import s3

s3_server = pytest.importorskip("s3_server")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(shutil.which("weed") is None, reason="needs SeaweedFS"),
]


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with s3_server.seaweedfs(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture(scope="module")
def local(port, tmp_path_factory):
    """A folder of shards, which are also in the bucket. One spans several ranged reads."""
    folder, rng = tmp_path_factory.mktemp("local"), random.Random(0)
    for i, (count, compression) in enumerate([(1500, None), (40, None), (0, None), (100, "gzip")]):
        with fl.TFRecordWriter(folder / f"train-{i}", compression) as writer:
            for _ in range(count):
                writer.write(rng.randbytes(rng.randrange(20_000)))
    with s3_server.s3_urls_lead_to(port) as fs:
        fs.put(f"{folder}/", "bucket/data/", recursive=True)
    return folder


@pytest.fixture
def proxy(port):
    with s3_server.Proxy(port) as proxy, s3_server.s3_urls_lead_to(proxy.port):
        yield proxy


def shuffled(folder):
    return fl.read_tfrecords(f"{folder}/train-*", shuffle=True, seed=1, num_epochs=2).shuffle(50)


@pytest.mark.parametrize("cuts", [0, 3])
def test_the_output_equals_that_of_local_files(local, proxy, cuts):
    proxy.cuts_left = cuts
    assert list(shuffled("s3://bucket/data")) == list(shuffled(local))
    assert proxy.cuts_left == 0


def test_a_state_from_local_files_goes_on_in_the_bucket(local, proxy):
    with shuffled(local).start() as feed:
        for _ in range(900):
            next(feed)
        state = json.loads(json.dumps(feed.state_dict()))
        assert list(shuffled("s3://bucket/data").start(state=state)) == list(feed)


def test_the_requests_of_streaming_indexing_and_random_access(local, proxy, tmp_path):
    def requests():
        counts = proxy.requests.count(b"HEAD"), proxy.requests.count(b"GET")
        proxy.requests.clear()
        return counts

    def sample(records):
        return list(fl.slice_input_producer(records, seed=0).take(60))

    # A look-up and two listings find the files. Each is looked up, and they have five ranges.
    assert len(list(fl.read_tfrecords("s3://bucket/data/train-[012]"))) == 1540
    assert requests() == (4, 7)
    records = fl.TFRecordArray("s3://bucket/data/train-[012]", cache_dir=tmp_path)
    assert requests() == (4, 7)
    assert sample(records) == sample(fl.TFRecordArray(local / "train-[012]"))
    assert requests() == (0, 60)


def test_a_signature_that_has_expired_is_renewed(local, proxy, monkeypatch, caplog):
    expected = fl.TFRecordArray(local / "train-1")[7]
    records = fl.TFRecordArray("s3://bucket/data/train-1")
    monkeypatch.setattr(s3, "_SIGNED_SECONDS", 3)
    with (
        mock.patch.object(s3.S3, "_sign", autospec=True, side_effect=s3.S3._sign) as sign,
        mock.patch.object(s3.S3, "_fetch_by_driver") as by_driver,
    ):
        for _ in range(200):
            assert records[7] == expected
            if sign.call_count > 1:
                break
            time.sleep(0.1)
    assert (sign.call_count, by_driver.call_count, caplog.messages) == (2, 0, [])


def test_a_warm_cache_needs_only_look_ups(local, proxy, tmp_path):
    stream = shuffled("s3://bucket/data")
    for _ in range(2):
        proxy.requests.clear()
        assert list(stream.start(disk_cache=tmp_path)) == list(shuffled(local))
    assert set(proxy.requests) == {b"HEAD"}


def test_storage_options_lead_to_the_bucket(port):
    options = s3_server.s3_options(port)
    with fl.TFRecordWriter("s3://bucket/by-options", storage_options=options) as writer:
        writer.write(b"one")
    assert list(fl.read_tfrecords("s3://bucket/by-opt*", storage_options=options)) == [b"one"]


def test_a_connection_that_keeps_dropping_is_named(local, proxy, monkeypatch):
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0.5")
    proxy.cuts_left = 10**6
    with pytest.raises(fl.errors.Error, match=r"from byte 0 in \d+ tries") as caught:
        list(fl.read_tfrecords("s3://bucket/data/train-1"))
    assert caught.value.path == "s3://bucket/data/train-1"


def test_missing_credentials_fail_at_once_with_a_hint(port, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, str(tmp_path / "none"))
    options = s3_server.s3_options(port) | {"key": None, "secret": None}
    with pytest.raises(PermissionError, match=r"NoCredentialsError.*'anon': True"):
        fl.read_tfrecords("s3://bucket/data/*", storage_options=options)


def test_a_written_file_appears_whole_or_not_at_all(proxy):
    url = "s3://bucket/out/file"
    with fl.TFRecordWriter(url, "gzip") as writer:
        writer.write(b"old")
        writer.flush()
        with pytest.raises(fl.errors.NotFoundError):
            fl.match_filenames_once("s3://bucket/out/*")
    with pytest.raises(KeyError), fl.TFRecordWriter(url) as writer:  # noqa: PT012
        writer.write(b"new")
        raise KeyError
    assert list(fl.read_tfrecords("s3://bucket/out/*")) == [b"old"]


@pytest.mark.parametrize("new_size", [100, 1])
def test_a_file_that_changes_between_reads_is_an_error(proxy, tmp_path, new_size):
    def write(record):
        with fl.TFRecordWriter("s3://bucket/changing") as writer:
            writer.write(record)
            writer.write(record)

    write(b"a" * 100)
    records = fl.TFRecordArray("s3://bucket/changing", cache_dir=tmp_path)
    assert records[0] == b"a" * 100
    write(b"b" * new_size)
    with pytest.raises(fl.errors.FailedPreconditionError, match="changed"):
        records[1]


def test_a_wrong_key_and_a_missing_bucket_are_told_apart(local, port):
    with s3_server.s3_urls_lead_to(port, secret="wrong"), pytest.raises(PermissionError):
        fl.match_filenames_once("s3://bucket/data/*")
    with s3_server.s3_urls_lead_to(port), pytest.raises(FileNotFoundError, match="nowhere"):
        fl.match_filenames_once("s3://nowhere/*")


def test_keys_put_into_an_s3_url_stay_out_of_the_error(proxy):
    with pytest.raises(fl.errors.Error) as caught:
        fl.match_filenames_once("s3://KEYID:first/second@bucket/data/*")
    assert caught.value.path == "s3://bucket/data/*"
    assert not any(word in str(caught.value) for word in ("KEYID", "first", "second"))


def test_shards_are_replaced_by_a_program_that_forgets_to_close(port, proxy):
    with fl.ShardedWriter("s3://bucket/again/a::b", num_shards=3) as writer:
        writer.write(b"old")
    program = """
        import json, sys, feedline as fl
        options = json.loads(sys.argv[1])
        writer = fl.ShardedWriter("s3://bucket/again/a::b", shard_bytes=99, storage_options=options)
        writer.write(b"new")
    """
    by_name = {"endpoint_url": f"http://localhost:{port}"}  # which has to be resolved at the exit
    run_python(program, json.dumps(s3_server.s3_options(port) | by_name))
    assert list(fl.read_tfrecords("s3://bucket/again/*")) == [b"new"]
