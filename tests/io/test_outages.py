"""A store that fails or keeps silent: patience, warnings, and ways out."""

import email.utils
import socket
import threading
import time

import fsspec
import pytest
from store_servers import Reply
from support import write

import feedline as fl
from feedline._io.remote import failures, patience


def failing_ranges(web, reply):
    web.trouble = lambda start: None if start is None else reply


def test_patience_is_two_minutes_of_growing_and_uneven_pauses(monkeypatch):
    def pauses():
        now, backoff = [0.0], None
        monkeypatch.setattr(patience, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
        backoff = patience.Backoff(0)
        while (pause := backoff.next_pause(0)) is not None:
            now[0] += pause
            yield pause

    first, second = list(pauses()), list(pauses())
    assert sum(first) == pytest.approx(120)
    assert first[0] <= 0.2 < first[3] < first[7] <= 8
    assert first != second


def test_retry_after_may_be_a_date():
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    failure = failures.understand(failures.StatusError(429, {"Retry-After": date}))
    assert failure.retry_after == pytest.approx(100, abs=5)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(503), r"in \d+ tries over \d+ s: .*503.*FEEDLINE_RETRY_SECONDS"),
        (Reply(429, headers={"Retry-After": "3600"}), "in 1 try.*a pause of 3600 s"),
    ],
)
def test_when_patience_ends_no_record_is_skipped(web, monkeypatch, caplog, reply, words):
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0.6")
    failing_ranges(web, reply)
    with pytest.raises(OSError, match=words) as caught:
        list(fl.read_tfrecords(f"{web.root}/data/train-1").skip_errors())
    assert caught.value.path == f"{web.root}/data/train-1"
    assert len(caplog.messages) <= 1


def test_a_refused_connection_is_an_outage_and_no_missing_file(monkeypatch):
    pytest.importorskip("aiohttp")
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0.3")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(fl.errors.FailedPreconditionError, match="tries"):
            fl.read_tfrecords(f"http://127.0.0.1:{not_listening.getsockname()[1]}/a")


def test_a_request_that_can_never_succeed_is_made_once(web):
    failing_ranges(web, Reply(400))
    with pytest.raises(fl.errors.InvalidArgumentError, match="400"):
        list(fl.read_tfrecords(f"{web.root}/data/train-1"))
    assert web.counts["ranges"] == 1


def test_a_wrong_patience_is_named(monkeypatch):
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "long")
    with pytest.raises(ValueError, match=r"FEEDLINE_RETRY_SECONDS.*'long'"):
        fl.read_tfrecords("memory://a")


def test_random_reads_fail_in_their_turn_and_name_their_record(web, monkeypatch):
    monkeypatch.setenv("FEEDLINE_RETRY_SECONDS", "0")
    records = fl.TFRecordArray(f"{web.root}/data/train-1")
    web.trouble = lambda start: Reply(500) if start == 40 * 1016 else None
    with fl.from_rows(records[::2]).batch(10).start() as feed:
        assert len([*next(feed), *next(feed)]) == 20
        with pytest.raises(OSError, match="record 40, offset 40640"):
            next(feed)


@pytest.mark.parametrize("at_random", [False, True])
def test_closing_a_feed_ends_its_retries(web, monkeypatch, at_random):
    monkeypatch.setattr(patience, "LONGEST_PAUSE_SECONDS", 0.2)
    url = f"{web.root}/data/train-0"
    stream = fl.from_rows(fl.TFRecordArray(url)) if at_random else fl.read_tfrecords(url)
    failing_ranges(web, Reply(503))
    with stream.start() as feed, pytest.raises(fl.errors.DeadlineExceededError):
        feed.get(timeout=0.3)
    time.sleep(0.5)
    asked = web.counts["ranges"]
    time.sleep(0.6)
    assert web.counts["ranges"] == asked


def test_a_blocking_driver_that_stalls_is_asked_again(tmp_path, monkeypatch):
    monkeypatch.setattr(patience, "STALL_SECONDS", 0.3)
    url = write(f"memory://{tmp_path.name}/a", [b"x"])
    memory, released, calls = type(fsspec.filesystem("memory")), threading.Event(), []
    cat_file = memory.cat_file

    def stalls_once(*arguments, **options):
        calls.append(options)
        return released.wait() if len(calls) == 1 else cat_file(*arguments, **options)

    monkeypatch.setattr(memory, "cat_file", stalls_once)
    assert list(fl.read_tfrecords(url)) == [b"x"]
    released.set()
    assert len(calls) >= 2
