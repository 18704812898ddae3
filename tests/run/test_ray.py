"""Streams on Ray's actors give what they give here."""

import dataclasses
import importlib.util
import itertools
import logging
import os
import random
import signal
import threading
import time

import numpy as np
import pytest
from cases import CARRIERS, RUNS_ONCE, SOURCES, STAGES
from store_servers import WebServer
from support import plain, run, until_error, write

import feedline as fl

if importlib.util.find_spec("ray") is None:
    pytest.skip("needs Ray", allow_module_level=True)

import local_ray  # isort: split

import ray

from feedline.ray import Workers

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with local_ray.cluster() as started:
        yield started


def with_states(stream, **options):
    with stream.start(**options) as feed:
        return [feed.state_dict(), *((plain(element), feed.state_dict()) for element in feed)]


def assert_as_local(stream, lend, count=3):
    """The elements and the states; and from the middle on, with one worker less."""
    local = with_states(stream)
    assert with_states(lend(stream), workers=Workers(count)) == local
    middle = len(local) // 2
    resumed = with_states(stream, workers=Workers(count - 1), state=local[middle][1])
    assert resumed[1:] == local[middle + 1 :]


def numbers(count=60, **options):
    return fl.from_rows({"id": np.arange(count)}, shuffle=True, seed=0, **options)


def with_process(stream):
    """Adds the process that works on each element, which no state knows of."""
    return stream.map(lambda _: os.getpid(), key="id", into="process")


def has_ended(process):
    for _ in range(600):
        if not os.path.exists(f"/proc/{process}/fd/0"):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("source", sorted(SOURCES.keys() - RUNS_ONCE))
def test_every_source(tmp_path, source, workers):
    assert_as_local(SOURCES[source](tmp_path).batch(5, dynamic_pad=True), workers)


@pytest.mark.parametrize("stage", STAGES)
def test_every_stage(tmp_path, stage, workers):
    assert_as_local(STAGES[stage](SOURCES["read_tfrecords"](tmp_path)), workers)


def test_objects_and_text_arrive_as_themselves_and_arrays_can_be_written(workers):
    @dataclasses.dataclass
    class Note:
        number: int

    rows = numbers().map(
        lambda row: {"object": Note(int(row["id"])), "text": "é", "large": np.ones(50_000)}
    )
    for name in "shuffle", "lanes":
        assert run(
            workers(CARRIERS[name](rows.select("object", "text"))), workers=Workers(2)
        ) == run(CARRIERS[name](rows.select("object", "text")))
    first = next(workers(rows).start(workers=Workers(2)))
    first["large"] += 1
    assert (type(first["object"]), first["large"].sum()) == (Note, 100_000)


def test_global_draws_and_drawn_seeds_are_those_of_a_local_feed(workers):
    stream = fl.from_rows(range(40), shuffle=True).map(lambda x: x + random.random()).batch(4)
    start, *remote = with_states(workers(stream), workers=Workers(3))
    assert with_states(stream, state=start)[1:] == remote


def lanes_of(folder, count, last=lambda rows: rows.batch(2, remainder="drop", dynamic_pad=True)):
    records = SOURCES["read_tfrecords"](folder)
    return fl.lanes(lambda i, count: last(records.shard(i, count).skip_errors().shuffle(3)), count)


@pytest.mark.parametrize("count", [2, 5])
def test_lanes_are_divided(tmp_path, workers, count):
    stream = lanes_of(tmp_path, count).skip(1).take(5)
    assert_as_local(stream, workers)
    with stream.start(workers=Workers(3)) as feed:
        list(feed)
    assert ("repeat each other's reading" in feed.stats().advice) == (count < 3)


def test_lanes_of_buckets_and_lanes_with_a_map_after_them(tmp_path, workers):
    def buckets(rows):
        return rows.bucket_by_length("tokens", [2], 2, pad_value=-1, pad_side="left")

    assert_as_local(lanes_of(tmp_path, 3, buckets), workers)
    mapped = lanes_of(tmp_path, 3).random_map(lambda x, rng: x + rng.integers(99), key="id")
    assert_as_local(mapped, workers)
    with mapped.start(workers=Workers(2)) as feed:
        assert "more than take and skip follows the lanes" in feed.stats().advice


def test_ranks_have_their_own_rows_and_lanes(workers):
    def lane(i, count):
        return numbers(num_epochs=None).shard(i, count).batch(2, remainder="drop")

    for whole in numbers().batch(6, remainder="pad"), fl.lanes(lane, 6).take(9):
        for rank in range(2):
            assert_as_local(whole.split_batches(rank, 2), workers)


def test_an_error_arrives_in_its_place(tmp_path, workers):
    path = write(tmp_path / "x", [*({"id": i} for i in range(17)), b"\xff", {"id": 0}])
    parsed = fl.read_tfrecords(path).parse_example({"id": fl.FixedLenFeature([], "int64")})
    for stream in parsed.batch(2), parsed.map(lambda row: 1 // (int(row["id"]) - 10)).batch(2):
        (here, expected), (there, error) = (
            until_error(workers(stream), **options) for options in ({}, {"workers": Workers(3)})
        )
        assert (there, type(error), str(error)) == (here, type(expected), str(expected))
        assert vars(error) == vars(expected)


def test_what_is_skipped_is_logged_and_counted_once(workers, caplog):
    stream = numbers().map(lambda row: 1 // (int(row["id"]) - 10)).skip_errors().batch(4)
    with caplog.at_level(logging.WARNING), workers(stream).start(workers=Workers(3)) as feed:
        list(feed)
    assert (feed.stats().skipped, caplog.text.count("ZeroDivisionError")) == (1, 1)
    assert "all the work ahead of skip_errors" in feed.stats().advice


def test_a_lost_actor_and_a_lost_node_are_replaced(cluster, caplog):
    node = cluster.add_node(**local_ray.NODE)
    cluster.wait_for_nodes()

    def where(_):
        return os.getpid(), ray.get_runtime_context().get_node_id() == node_id

    node_id, rows = (
        node.node_id,
        numbers(4000).shuffle(50).map(lambda row: row | {"x": np.ones(9999)}),
    )
    stream = rows.map(where, key="id", into="where").batch(20)
    expected = [batch["id"].tolist() for batch in rows.batch(20)]

    def take(feed, count):
        batches = list(itertools.islice(feed, count))
        got.extend(batch["id"].tolist() for batch in batches)
        return {(int(batch["where"][0][0]), bool(batch["where"][1][0])) for batch in batches}

    got = []
    with stream.start(workers=Workers(3), num_processes=0) as feed:
        first = take(feed, 20)
        assert {is_on_node for _, is_on_node in first} == {True, False}
        os.kill(next(process for process, is_on_node in first if not is_on_node), signal.SIGKILL)
        take(feed, 50)
        cluster.remove_node(node, allow_graceful=False)
        take(feed, 60)
        state = feed.state_dict()
    assert caplog.text.count("replacing a Ray worker") >= 2
    with stream.start(workers=Workers(2), state=state) as feed:
        take(feed, 30)
        state = feed.state_dict()
    take(stream.start(state=state), None)
    assert got == expected


def test_a_callable_that_kills_its_worker_is_an_error_that_names_the_record():
    def crash(row):
        return os._exit(1) if row == 21 else row

    delivered, error = until_error(fl.from_rows(range(40)).map(crash).batch(4), workers=Workers(2))
    assert delivered == [list(range(i, i + 4)) for i in range(0, 20, 4)]
    assert error.record == 21


def test_a_worker_that_dies_wherever_the_callable_runs_is_an_error_that_names_its_records():
    class Crashing:
        def __getstate__(self):
            return {"actor": getattr(self, "actor", None)}

        def __setstate__(self, state):
            self.actor = state["actor"] or os.getpid()

        def __call__(self, row):
            os.kill(self.actor, signal.SIGKILL)

    stream = fl.from_rows(range(40)).skip(8).map(Crashing()).batch(4)
    _, error = until_error(stream, workers=Workers(1))
    assert "died 4 times" in str(error)
    assert "the records 8, 9, 10, 11" in str(error)


def test_files_that_a_worker_lacks_or_has_otherwise_are_refused_at_the_start(tmp_path, workers):
    # Through /proc/self, each process has a file of its own.
    (tmp_path / "x").write_text("a\nb\n")
    with open(tmp_path / "x") as file:
        os.dup2(file.fileno(), 987)
    try:
        for name, words in ("fd/987", "cannot read /proc/self/fd/987"), ("exe", None):
            stream = workers(fl.read_lines(f"/proc/self/{name}"))
            if words is None:
                stream.start(workers=Workers(1)).close()
                continue
            with pytest.raises(fl.errors.FailedPreconditionError, match=words):
                stream.start(workers=Workers(1))
    finally:
        os.close(987)


def test_a_memory_map_goes_by_its_name_and_must_be_the_same(tmp_path, workers):
    np.save(path := tmp_path / "x.npy", np.arange(1000))
    stream = fl.from_rows(np.load(path, mmap_mode="r")[5:]).batch(100)
    assert run(workers(stream), workers=Workers(2)) == run(stream)

    class Editing:
        def __reduce__(self):
            return edit, (str(path),)

        def __call__(self, row):
            return row

    def edit(name):
        np.load(name, mmap_mode="r+")[:] = 0
        return abs

    with pytest.raises(fl.errors.FailedPreconditionError, match="rows had other contents"):
        workers(stream.map(Editing())).start(workers=Workers(1))


def test_workers_that_order_the_elements_differently_are_noticed(workers):
    stream = fl.from_rows(range(99_999)).filter(lambda row: os.urandom(1) < b"\x80").batch(8)
    _, error = until_error(workers(stream), workers=Workers(2))
    assert "disagree on the order" in str(error)


def test_the_actors_fill_the_disk_cache_and_read_from_it(tmp_path, workers):
    pytest.importorskip("aiohttp")
    path = write(tmp_path / "file", [bytes([number]) * 50_000 for number in range(60)])
    with WebServer() as web:
        web.upload(tmp_path)
        sent, cache = [], tmp_path / "cache"
        stream = workers(fl.from_rows(fl.TFRecordArray(f"{web.root}/data/file")).batch(5))
        for _ in range(2):
            web.counts.clear()
            got = run(stream, workers=Workers(2), disk_cache=cache)
            assert got == run(fl.read_tfrecords(path).batch(5))
            sent.append(web.counts["bytes"])
    assert sent[0] >= 3_000_000
    assert sent[1] < 300_000  # for the samples by which they compare their data


def test_no_actor_outlives_its_feed():
    stream = with_process(numbers(num_epochs=None)).batch(4)
    for end in "close", "drop", "finish":
        feed = stream.take(99 if end == "finish" else 10**9).start(workers=Workers(1))
        process = next(feed)["process"][0]
        assert process != os.getpid()
        feed = {"close": fl.Feed.__exit__, "drop": id, "finish": list}[end](feed) is None and feed
        assert has_ended(process)


def test_a_loader_keeps_its_actors_from_pass_to_pass():
    Loader = pytest.importorskip("feedline.torch").Loader

    stream = with_process(numbers(num_epochs=None)).batch(4).take(6)
    here, there = Loader(stream), Loader(stream, workers=Workers(2))
    processes = set()
    for _ in range(3):
        batches = list(there)
        assert [one["id"].tolist() for one in batches] == [one["id"].tolist() for one in here]
        assert there.state_dict() == here.state_dict()
        processes |= {int(one["process"][0]) for one in batches}
    assert (len(processes), there.stats().steps[0].elements > 0) == (2, True)
    del there
    assert all(map(has_ended, processes))


def test_what_is_on_its_way_counts_towards_the_memory_limit(tmp_path, workers):
    def made(row):
        (tmp_path / str(row)).touch()
        return np.ones(2**20, np.uint8)

    stream = workers(fl.from_rows(range(500)).map(made))
    with stream.start(workers=Workers(2), memory_limit=4 * 2**20, prefetch=100) as feed:
        next(feed)
        threading.Event().wait(1)
        assert len(list(tmp_path.iterdir())) <= 1 + 3 * 4  # the trainer's limit, and each worker's


def test_a_timeout_loses_nothing(workers):
    stream = workers(fl.from_rows(range(3)).map(lambda row: time.sleep(0.4) or row))
    with stream.start(workers=Workers(2), num_threads=1) as feed:
        with pytest.raises(fl.errors.DeadlineExceededError):
            feed.get(timeout=0)
        assert list(feed) == [0, 1, 2]


def test_what_cannot_go_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be pickled"):
        numbers().map(lambda row: lock and row).start(workers=Workers(1))
    with pytest.raises(ValueError, match="from a queue"):
        fl.from_queue(fl.FIFOQueue(1, ["int64"])).start(workers=Workers(1))
    with pytest.raises(TypeError, match="num_threads"):
        numbers().start(workers=4)
    with pytest.raises(TypeError, match="takes no lifetime"):
        Workers(1, lifetime="detached")
