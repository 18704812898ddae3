"""The real drivers of HTTP, GCS, Azure and the Hugging Face Hub, against loopback servers."""

import logging
import time
import traceback

import pytest
from store_servers import TOKEN, Reply
from support import framed

import feedline as fl
from feedline._io.remote import patience

# To find three files by a pattern and open them. gcsfs may make three requests for a look-up.
LOOK_UPS = {"http": 8, "gcs": 14, "azure": 8, "hub": 6}


def all_shards(store):
    return f"{store.root}/data/train-{'{0..2}' if store.kind == 'http' else '*'}"


def shuffled(files, **options):
    return fl.from_rows(fl.TFRecordArray(files, **options), shuffle=True, seed=0)


def test_reading_in_sequence(store, shards):
    stream = fl.read_tfrecords(all_shards(store), storage_options=store.options())
    assert list(stream) == list(fl.read_tfrecords(shards / "*"))
    assert store.counts["ranges"] == 5
    assert store.counts["bytes"] == sum(map(len, store.files.values()))
    assert store.counts["look-ups"] <= LOOK_UPS[store.kind]


def test_indexing_and_reading_at_random(store, shards, tmp_path):
    stream = shuffled(all_shards(store), storage_options=store.options(), cache_dir=tmp_path)
    assert store.counts["ranges"] == 5
    assert store.counts["look-ups"] <= LOOK_UPS[store.kind]
    store.counts.clear()
    assert list(stream) == list(shuffled(shards / "*"))
    assert store.counts["look-ups"] == (3 if store.kind == "hub" else 0)  # a link for each file
    assert 290 <= store.counts["ranges"] <= 300  # neighbours share a request
    assert store.counts["bytes"] == sum(map(len, store.files.values()))


def test_a_glob_keeps_the_form_of_its_url(store):
    found = fl.match_filenames_once(all_shards(store), storage_options=store.options())
    assert found == [f"{store.root}/data/train-{number}" for number in range(3)]
    with pytest.raises(fl.errors.NotFoundError, match=f"{store.root}/data/absent"):
        fl.match_filenames_once(f"{store.root}/data/absent", storage_options=store.options())


@pytest.mark.parametrize("new_size", [100, 1])
def test_no_read_mixes_two_versions_of_a_file(store, tmp_path, new_size):
    def records():
        url = f"{store.root}/data/changing"
        return fl.TFRecordArray(url, storage_options=store.options(), cache_dir=tmp_path)

    store.files["data/changing"] = framed(b"a" * 100, b"a" * 100)
    old = records()
    assert old[0] == b"a" * 100
    store.files["data/changing"] = framed(b"b" * new_size, b"b" * new_size)
    if store.kind == "hub":
        assert old[1] == b"a" * 100
    else:
        with pytest.raises(fl.errors.FailedPreconditionError, match="changed"):
            old[1]
    assert records()[1] == b"b" * new_size


def test_a_wrong_token_fails_at_once_with_a_hint(store):
    hint = "Authorization" if store.kind == "http" else "anonymous access"
    with pytest.raises(PermissionError, match=hint) as caught:
        fl.read_tfrecords(all_shards(store), storage_options=store.options("WRONG-SECRET"))
    # A range is tried as written, and then its first name.
    assert store.counts["look-ups"] <= (4 if store.kind == "http" else 2)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_a_forbidden_range_is_not_retried_or_skipped(store):
    stream = fl.read_tfrecords(f"{store.root}/data/train-1", storage_options=store.options())
    store.trouble = lambda start: None if start is None else Reply(403)
    with pytest.raises(PermissionError) as caught:
        list(stream.skip_errors())
    assert store.counts["ranges"] == (2 if store.kind in ("gcs", "azure") else 1)  # link, driver
    assert caught.value.path == f"{store.root}/data/train-1"
    assert TOKEN not in str(caught.value)


def test_an_outage_is_logged_and_outlasted_with_the_pause_that_the_server_asks_for(
    store, shards, caplog
):
    asked = []

    def trouble(start):
        if start is not None:
            asked.append(time.monotonic())
        return Reply(503, headers={"Retry-After": "1"}) if start == 0 and len(asked) == 1 else None

    store.trouble = trouble
    with caplog.at_level(logging.WARNING, "feedline"):
        stream = fl.read_tfrecords(f"{store.root}/data/train-1", storage_options=store.options())
        assert list(stream) == list(fl.read_tfrecords(shards / "train-1"))
    assert len(asked) == 2
    assert asked[1] - asked[0] >= 1
    assert any("train-1: cannot read from byte 0" in message for message in caplog.messages)


def test_a_stalled_response_is_asked_for_again(store, shards, monkeypatch):
    monkeypatch.setattr(patience, "STALL_SECONDS", 1.0)
    stalls = [
        Reply(
            206, b"a start", {"Content-Length": 101_600, "Content-Range": "bytes 0-101599/101600"}
        )
    ]
    store.trouble = lambda start: stalls.pop() if start == 0 and stalls else None
    stream = fl.read_tfrecords(f"{store.root}/data/train-1", storage_options=store.options())
    assert list(stream) == list(fl.read_tfrecords(shards / "train-1"))
    assert store.counts["ranges"] == 2


@pytest.mark.parametrize("store", ["http", "gcs", "azure"], indirect=True)
def test_a_content_encoding_is_named(store):
    store.encoding = "gzip"
    with pytest.raises(fl.errors.InvalidArgumentError, match="Content-Encoding: gzip"):
        list(fl.read_tfrecords(f"{store.root}/data/train-1", storage_options=store.options()))


@pytest.mark.parametrize("store", ["hub"], indirect=True)
def test_a_list_of_files_on_the_hub_costs_one_listing(store):
    store.files |= {f"data/part-{number}": framed(b"x") for number in range(50)}
    urls = [f"{store.root}@main/data/part-{number}" for number in range(50)]
    assert list(fl.read_tfrecords(urls, storage_options=store.options())) == [b"x"] * 50
    assert store.counts["look-ups"] <= 5


def test_azure_without_an_account_is_a_permission_error(monkeypatch):
    pytest.importorskip("adlfs")
    for name in "ACCOUNT_NAME", "CONNECTION_STRING":
        monkeypatch.delenv(f"AZURE_STORAGE_{name}", raising=False)
    with pytest.raises(PermissionError, match="anonymous"):  # no host is known, so none is asked
        fl.read_tfrecords("az://bucket/data", storage_options={"anon": True})


def test_a_store_that_denies_the_names_that_it_lacks(web, shards):
    answer = web.answer
    web.answer = lambda request: answer(request) if request.route[1:] in web.files else Reply(403)
    found = fl.match_filenames_once(f"{web.root}/data/train-{{0..2}}")
    assert found == [f"{web.root}/data/train-{number}" for number in range(3)]
    web.files["tokens.bin"] = bytes([1, 0, 2, 0])
    tokens = fl.TokenArray(f"{web.root}/tokens.bin", 2, dtype="uint16")
    assert tokens[0].tolist() == [1, 2]
    with pytest.raises(PermissionError):
        fl.match_filenames_once(f"{web.root}/data/absent")
