"""What the HTTP clients must put up with: proxies, partial answers, quotas and expiring links."""

import gc
import os
import socket
import threading

import pytest
from store_servers import TOKEN, HubServer, Reply, WebServer
from support import framed, run, run_python

import feedline as fl
from feedline._io.remote import event_loop


def shuffled(files, **options):
    return fl.from_rows(fl.TFRecordArray(files, **options), shuffle=True, seed=0)


@pytest.mark.parametrize("store", ["http", "gcs", "azure"], indirect=True)
def test_requests_go_through_the_proxy_of_the_environment(store, shards, monkeypatch):
    proxy = store.endpoint  # it heeds only the path of a request, and so does as one
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0")
    with socket.socket() as closed:  # bound but not listening, like a host behind a firewall
        closed.bind(("127.0.0.1", 0))
        store.endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        stream = fl.read_tfrecords(f"{store.root}/data/train-0", storage_options=store.options())
        assert run(stream) == run(fl.read_tfrecords(shards / "train-0"))


def test_a_range_may_be_answered_in_parts(store, shards, monkeypatch):
    def answer_in_part(request, answer=store.answer):
        if request.span:
            request.span = request.span[0], min(request.span[1], request.span[0] + 1_000_000)
        return answer(request)

    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0")
    store.answer = answer_in_part
    stream = fl.read_tfrecords(f"{store.root}/data/train-0", storage_options=store.options())
    assert run(stream) == run(fl.read_tfrecords(shards / "train-0"))
    assert store.counts["ranges"] == 12


def test_one_client_serves_all_files_though_fsspec_keeps_one_for_each_thread(web):
    """As it did before 2026.6."""
    program = """
        import sys, threading, feedline as fl
        from fsspec.implementations.http import HTTPFileSystem
        type(HTTPFileSystem).thread = property(lambda _: threading.get_ident())
        HTTPFileSystem._extra_tokenize_attributes = ("thread",)
        files = [f"{sys.argv[1]}/{number}" for number in range(100)]
        print(len(list(fl.read_tfrecords(files, cycle_length=16))), len(HTTPFileSystem._cache))
    """
    web.files |= {str(number): framed(b"x") for number in range(100)}
    assert run_python(program, web.root) == "100 1\n"


def test_failed_requests_leave_nothing_in_the_log_of_asyncio(store, caplog):
    url = f"{store.root}/data/train-0"
    stream = fl.read_tfrecords([url] * 4, cycle_length=4, storage_options=store.options())
    rows = shuffled(url, storage_options=store.options())
    store.trouble = lambda start: None if start is None else Reply(403)
    for failing in stream, rows:
        with pytest.raises(PermissionError):
            run(failing)
    gc.collect()
    assert [one.getMessage() for one in caplog.records if one.name == "asyncio"] == []


def test_a_request_that_fails_as_it_is_cancelled_is_not_logged(caplog):
    began, cancelled = threading.Event(), threading.Event()

    async def fail():
        began.set()
        cancelled.wait()
        raise OSError("too late")

    async def nothing():
        pass

    future = event_loop.start(fail())
    began.wait()
    assert future.cancel()
    cancelled.set()
    for _ in range(2):  # turns of the loop
        event_loop.run(nothing())
    del future
    gc.collect()
    assert caplog.messages == []


class SigningHub(HubServer):
    """Leads each request to /resolve/ on to `cdn`, which takes only the latest signature."""

    def __init__(self, cdn):
        super().__init__()
        self.cdn, self.files, self.token = cdn, cdn.files, TOKEN
        cdn.token = "Signature=first-secret"

    def answer(self, request):
        if "/resolve/" not in request.route:
            return super().answer(request)
        self.counts["resolves"] += 1
        name = request.route.partition("/resolve/")[2].partition("/")[2]
        return Reply(302, headers={"Location": f"{self.cdn.root}/{name}?{self.cdn.token}"})


@pytest.fixture
def hub(shards):
    pytest.importorskip("huggingface_hub")
    with WebServer() as cdn, SigningHub(cdn) as server:
        server.upload(shards)
        yield server


@pytest.fixture
def hub_rows(hub):
    rows = fl.TFRecordArray(f"{hub.root}/data/train-1", storage_options=hub.options())
    hub.counts.clear()
    return rows


def test_random_reads_spare_the_quota_of_the_hub_and_keep_its_token_there(hub, hub_rows, shards):
    answer, tokens = hub.cdn.answer, set()
    hub.cdn.answer = lambda request: tokens.add(request.headers["Authorization"]) or answer(request)
    assert run(fl.from_rows(hub_rows, shuffle=True, seed=0)) == run(shuffled(shards / "train-1"))
    assert (hub.counts["resolves"], tokens) == (1, {None})


def test_a_link_that_has_expired_is_signed_anew_once(hub, hub_rows, shards, caplog):
    stream, expected = fl.from_rows(hub_rows, shuffle=True, seed=0), run(shuffled(shards / "*-1"))
    assert run(stream) == expected
    hub.cdn.token = "Signature=second-secret"
    assert run(stream) == expected
    assert (hub.counts["resolves"], caplog.messages) == (2, [])


@pytest.mark.parametrize("reply", [Reply(403), Reply(503), Reply(206, b"", {"No\0": "header"})])
def test_no_signature_shows_in_an_error_or_a_log(hub, hub_rows, reply, monkeypatch, caplog):
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0.2")
    assert len(hub_rows[0]) == 1000
    hub.cdn.trouble = lambda start: reply
    with pytest.raises(fl.errors.Error) as caught:
        hub_rows[50]
    assert caught.value.path == f"{hub.root}/data/train-1"
    assert "secret" not in f"{caught.getrepr(style='native')} {caplog.text}"


@pytest.mark.parametrize("store", ["azure"], indirect=True)
def test_the_driver_reads_where_links_are_refused(store, shards):
    account = f"BlobEndpoint={store.endpoint}/account;AccountName=account;AccountKey=bWFkZS11cA=="
    answer, store.token, links = store.answer, None, []

    def refuse_links(request):
        if "sig" not in request.query:
            return answer(request)
        links.append(request.query["sp"])
        return store.refusal()

    store.answer = refuse_links
    stream = shuffled(f"{store.root}/data/train-1", storage_options={"connection_string": account})
    assert run(stream) == run(shuffled(shards / "train-1"))
    assert set(links) == {"r"}
