"""Schedules, `concatenate`, `zip_streams`, and the stages that change keys."""

import logging

import numpy as np
import pytest
from chains import SPEC
from support import numbers, run, until_error, write, write_shards

import feedline as fl


def constant(value, count=None):
    return fl.from_rows([value] * (count or 1), num_epochs=count and 1, seed=0)


def test_a_schedule_goes_by_the_mix_s_draws():
    drawn = run(
        fl.mix([constant(0), constant(1)], {3000: [1, 3], 0: [1, 0], 10: [0, 1]}).take(7000)
    )
    assert drawn[:3000] == [0] * 10 + [1] * 2990
    assert np.mean(drawn[3000:]) == pytest.approx(0.75, abs=0.03)


def test_a_paused_stream_is_waited_for():
    stream = fl.mix([constant(0, 3), constant(1, 2)], {0: [1, 0], 100: [1, 1]}, stop="all")
    assert (len(stream), run(stream)) == (5, [0, 0, 0, 1, 1])


@pytest.mark.parametrize(
    "weights", [{5: [1, 1]}, {}, {0: [1]}, {0: [0, 0]}, {0: 1, 1: 2}, {0.5: [1, 1]}]
)
def test_bad_schedules(weights):
    with pytest.raises((TypeError, ValueError), match="weights"):
        fl.mix([constant(0), constant(1)], weights)


def test_concatenate_and_zip_know_their_lengths():
    both = fl.concatenate([numbers(2), numbers(0), numbers(3)])
    assert (len(both), run(both), run(both.skip(3))) == (5, [0, 1, 0, 1, 2], [1, 2])
    pairs = fl.zip_streams((both, constant(9)))
    assert (len(pairs), next(iter(pairs))) == (5, (0, 9))
    assert run(fl.zip_streams({"a": numbers(3), "b": numbers(2)}).batch(5)) == [
        {"a": [0, 1], "b": [0, 1]}
    ]
    with pytest.raises(ValueError, match=r"streams\[0\] is endless"):
        fl.concatenate([constant(1), numbers(1)])


@pytest.mark.parametrize("join", [fl.concatenate, fl.zip_streams])
def test_equal_streams_draw_apart(join):
    drawing = numbers(5, seed=0).random_map(lambda _, rng: rng.random())
    assert len(set(np.ravel(run(join([drawing, drawing]))))) == 10


def test_a_failure_in_a_zip_names_its_own_record(tmp_path):
    good = fl.read_tfrecords(write_shards(tmp_path, [4])).parse_example(SPEC)
    bad = fl.read_tfrecords(
        write(tmp_path / "bad", [{"id": 0}, {"id": 1}, {"other": 2}, {"id": 3}])
    )
    pairs = fl.zip_streams([good, bad.parse_example(SPEC)])
    _, error = until_error(pairs.batch(4))
    assert (error.path, error.record) == (str(tmp_path / "bad"), 2)
    ((left, right),) = run(pairs.skip_errors().batch(4))
    assert left["id"] == right["id"] == [0, 1, 3]


def test_they_all_keep_the_column_path(tmp_path):
    rows = fl.read_tfrecords(write_shards(tmp_path, [30, 30])).parse_example(SPEC)
    left = rows.with_source().rename({"number": "id"}).select("number", "source")
    stream = fl.zip_streams({"a": fl.concatenate([left, left]), "b": rows}).select("a", "b/tokens")
    with stream.batch(40).start() as feed:
        batches = list(feed)
        assert [step.row_by_row for step in feed.stats().steps if step.row_by_row] == []
    assert run(stream.batch(40).unbatch()) == run(stream)
    assert batches[1]["a"]["source"]["record"][0] == 10
    assert batches[1]["a"]["source"]["path"][0] == str(tmp_path / "shard-001")


def test_select_and_rename_follow_paths():
    rows = fl.from_rows([{"a": {"b": 1, "c": 2}, "d/e": 3, "f": (4, 5)}])
    assert run(rows.select("d/e", "a/c", "f/1")) == [{"d/e": 3, "a": {"c": 2}, "f": [5]}]
    assert run(rows.batch(1).rename({"x": "a/b", "f": "d/e", "g": "f"})) == [
        {"a": {"c": [2]}, "x": [1], "f": [3], "g": [[4], [5]]}
    ]
    assert run(fl.from_rows(([1], [2])).rename({"x": "0", "y": "1"})) == [{"x": 1, "y": 2}]
    assert until_error(rows.rename({"a": "f"}))[1].key == "a"
    assert "'d/e'" in str(until_error(rows.select("z"))[1])


def test_with_source_needs_dicts_that_have_a_record():
    assert run(fl.from_rows({"x": [7]}).with_source("from")) == [
        {"x": 7, "from": {"path": "", "record": 0}}
    ]
    assert "needs a dict" in str(until_error(numbers(1).with_source())[1])
    with pytest.raises(ValueError, match="before a stage that joins"):
        numbers(1).batch(1).with_source()


@pytest.mark.parametrize(("count", "logged"), [(30, "first 30 "), (25_000, "first 10000 ")])
def test_a_filter_that_keeps_nothing_is_logged_once(caplog, count, logged):
    with caplog.at_level(logging.WARNING):
        assert run(fl.from_rows(["en"] * count).filter(lambda text: text == "de")) == []
        assert run(numbers(30).filter(lambda x: x == 0)) == [0]
    (record,) = caplog.records
    assert logged in record.message


def test_two_orders_of_one_shuffle_cannot_be_zipped():
    unseeded = numbers(5, shuffle=True)
    with pytest.raises(ValueError, match="give the source a seed"):
        fl.zip_streams([unseeded, unseeded.map(abs)])
    seeded = numbers(5, shuffle=True, seed=0).shuffle(3)
    assert all(a == b for a, b in fl.zip_streams([seeded, seeded.map(abs)]))
