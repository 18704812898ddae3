"""The promises that every source and every stage must keep."""

import collections
import dataclasses
import inspect
import pickle
from unittest import mock

import chains
import numpy as np
import pytest
from cases import (
    CARRIERS,
    COUNT,
    FILE_SOURCES,
    HIDES_ERRORS,
    LOCAL_SOURCES,
    RUNS_ONCE,
    SOURCES,
    STAGES,
)
from chains import jitter
from fsspec.implementations.memory import MemoryFileSystem
from growth import MB, assert_stays_within, measures_memory
from support import assert_resumes, assert_resumes_on_any_ranks, run, until_error

import feedline as fl
from feedline._plan.stage import Stage

pytestmark = pytest.mark.slow

STARTS = (
    {"num_threads": 1, "prefetch": 1},
    {"num_threads": 2, "memory_limit": 200_000},
    {"num_threads": 16, "prefetch": 9},
)


@pytest.fixture
def records(tmp_path):
    return SOURCES["read_tfrecords"](tmp_path)


def kinds_of_stages(base=Stage):
    for kind in base.__subclasses__():
        if hasattr(kind, "kind") and not inspect.isabstract(kind):
            yield kind
        yield from kinds_of_stages(kind)


def test_every_kind_of_stage_has_a_case(tmp_path, records):
    streams = [make(tmp_path) for make in SOURCES.values()]
    streams += [stage(records) for stage in STAGES.values()]
    used = {type(stage) for stream in streams for stage in stream._node.stages()}
    assert [kind.__name__ for kind in set(kinds_of_stages()) - used] == []


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_gives_each_element_once_an_epoch_on_any_threads(tmp_path, source):
    first, *others = (run(SOURCES[source](tmp_path), **options) for options in STARTS)
    assert others == [first, first]
    counts = collections.Counter(row["id"] for row in first)
    assert (len(counts), set(counts.values())) == (COUNT, {2})


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_s_batches_are_its_rows(tmp_path, source):
    def ids():
        return SOURCES[source](tmp_path).map(fl.ops.Cast("int32"), key="id")

    expected = [row["id"] for row in run(ids())]
    for change in lambda s: s, lambda s: s.skip_errors():
        batches = run(change(ids()).batch(7, dynamic_pad=True))
        assert [i for batch in batches for i in batch["id"]] == expected


@pytest.mark.parametrize("source", FILE_SOURCES)
def test_a_source_gives_the_same_over_a_url(tmp_path, source):
    remote = SOURCES[source](f"memory://{tmp_path.name}")
    assert assert_resumes(remote, every=9) == run(SOURCES[source](tmp_path))


@pytest.mark.parametrize("source", FILE_SOURCES)
def test_a_source_gives_the_same_through_the_disk_cache(tmp_path, source):
    remote, expected = SOURCES[source](f"memory://{tmp_path.name}"), run(SOURCES[source](tmp_path))
    cache = tmp_path / "cache"
    assert assert_resumes(remote, every=20, disk_cache=cache) == expected
    with mock.patch.object(MemoryFileSystem, "cat_file", side_effect=AssertionError("a miss")):
        assert [run(remote, disk_cache=cache, **options) for options in STARTS] == [expected] * 3


@pytest.mark.parametrize("source", FILE_SOURCES)
def test_a_source_keeps_its_relative_paths_after_a_change_of_folder(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    stream, expected = SOURCES[source]("."), run(SOURCES[source](f"memory://{tmp_path.name}"))
    monkeypatch.chdir("/")
    assert assert_resumes(pickle.loads(pickle.dumps(stream)), every=30) == expected


@pytest.mark.parametrize("source", sorted(SOURCES.keys() - RUNS_ONCE))
def test_a_source_resumes_at_every_step(tmp_path, source, workers):
    assert len(assert_resumes(workers(SOURCES[source](tmp_path)))) == 2 * COUNT


@pytest.mark.parametrize("source", sorted(SOURCES.keys() - RUNS_ONCE))
def test_a_source_gives_the_same_to_processes(tmp_path, source, workers):
    stream = SOURCES[source](tmp_path).random_map(jitter, key="id").batch(5, dynamic_pad=True)
    assert assert_resumes(workers(stream), every=5, num_processes=2) == run(stream)


@pytest.mark.parametrize("source", sorted(SOURCES.keys() - RUNS_ONCE))
def test_a_source_in_lanes_resumes_on_other_ranks(tmp_path, source):
    rows = SOURCES[source](tmp_path).select("id")
    assert_resumes_on_any_ranks(
        lambda i, count: endless(rows.shard(i, count)).shuffle(3).batch(2, remainder="drop")
    )


def endless(stream):
    zeros = fl.from_rows({"id": [0]}, num_epochs=None, seed=0)
    return fl.concatenate([stream.map(fl.ops.Cast("int64"), key="id"), zeros])


def fails_at(chosen):
    return lambda row: row if row["id"] != chosen else 1 // 0


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_names_the_place_of_an_error(tmp_path, source):
    rows = run(SOURCES[source](tmp_path))
    first = [row["id"] for row in rows].index(rows[20]["id"])
    delivered, error = until_error(SOURCES[source](tmp_path).map(fails_at(rows[20]["id"])))
    assert (delivered, type(error)) == (rows[:first], ZeroDivisionError)
    assert "record " in error.__notes__[0]
    assert (str(tmp_path) in error.__notes__[0]) == (source in FILE_SOURCES | LOCAL_SOURCES)


@measures_memory
@pytest.mark.parametrize("source", SOURCES)
def test_a_source_yields_to_the_memory_limit(tmp_path, source):
    large = SOURCES[source](tmp_path).map(lambda _: np.ones(4 * MB, np.uint8))
    assert_stays_within(large, 3, num_threads=4, prefetch=100)


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_gives_the_same_on_any_threads(records, stage):
    first, *others = (run(STAGES[stage](records), **options) for options in STARTS)
    assert first
    assert others == [first, first]


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_resumes_at_every_step(records, stage):
    assert assert_resumes(STAGES[stage](records))


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_gives_the_same_with_processes(records, stage, workers):
    stream = STAGES[stage](records.map(dict))
    assert assert_resumes(workers(stream), every=7, num_processes=2) == run(stream)


@pytest.mark.parametrize("stage", chains.STAGES)
def test_a_stage_in_lanes_resumes_on_other_ranks(records, stage):
    assert_resumes_on_any_ranks(
        lambda i, count: endless(STAGES[stage](records.shard(i, count)).select("id")).batch(
            2, remainder="drop"
        )
    )


@pytest.mark.parametrize("stage", sorted(STAGES.keys() - HIDES_ERRORS))
def test_a_stage_keeps_an_error_in_its_place(tmp_path, records, stage, workers):
    def fails_late(row):  # several, since a stage may pass over some
        return row if row["id"] not in (24, 25, 26, 27) else 1 // 0

    whole = run(STAGES[stage](records))
    outcomes = [
        until_error(workers(STAGES[stage](records.map(fails_late))), **options)
        for options in (*STARTS, {"num_processes": 2})
    ]
    for delivered, error in outcomes:
        assert delivered == outcomes[0][0] == whole[: len(delivered)]
        assert f"{tmp_path}/3.tfrecord, record " in error.__notes__[0]
        assert error.__notes__ == outcomes[0][1].__notes__


@measures_memory
@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_yields_to_the_memory_limit(stage):
    def large(number):
        return {"id": number, "tokens": np.full(number % 5, number), "load": np.ones(MB, np.uint8)}

    rows = fl.slice_input_producer(np.arange(1000), seed=0).map(large)
    assert_stays_within(STAGES[stage](rows), 3, num_threads=4, prefetch=1000)


@dataclasses.dataclass
class Opaque:
    name: str


def labelled(row):
    return {**row, "text": f"é{row['id']}", "object": Opaque(f"é{row['id']}")}


def labels_in(element):
    """Each text with the name of the object beside it."""
    if isinstance(element, dict) and "text" in element:
        return [(repr(element["text"]), repr(element["object"].name))]
    inner = element.values() if isinstance(element, dict) else element
    return [pair for one in inner for pair in labels_in(one)]


@pytest.mark.parametrize("stage", CARRIERS)
def test_a_stage_carries_text_and_objects(records, stage, workers):
    stream = workers(CARRIERS[stage](records.map(labelled)).map(labels_in))
    carried = assert_resumes(stream, every=9)
    assert carried
    assert all(a == b and a[:2] == "'é" for some in carried for a, b in some)
    assert assert_resumes(stream, every=29, num_processes=2) == carried


@pytest.mark.parametrize("stage", sorted(STAGES.keys() - CARRIERS.keys()))
def test_a_stage_that_makes_arrays_carries_text(records, stage, workers):
    def with_text(row):
        return {**row, "text": f"é{row['id']}"}

    stream = workers(STAGES[stage](records.map(with_text)))
    carried = assert_resumes(stream, every=9)
    assert carried == run(stream, num_processes=2)
    assert "b'" not in repr(carried)
