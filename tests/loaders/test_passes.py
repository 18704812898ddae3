"""What goes on from one pass of a loader to the next."""

import itertools
import json
import pickle

import numpy as np
import pytest
from released import PlainLoader, draw
from support import ID, numbers, plain, run, write_shards

import feedline as fl


def endless(**options):
    return numbers(50, **{"num_epochs": None, "shuffle": True, "seed": 0, **options})


def lane(index, count):
    return endless().shard(index, count).shuffle(5).batch(2, remainder="drop")


def passes(loader, count):
    return [plain(one) for _ in range(count) for one in loader]


# Each takes the length of a pass, in batches.
STREAMS = {
    "batches": lambda n: endless().batch(3).take(n),
    "pool": lambda n: endless().shuffle(20).filter(bool).batch(3).take(n).map(abs),
    "rows": lambda n: endless().random_map(draw).take(3 * n).batch(3),
    "filtered rows": lambda n: endless().take(3 * n).filter(np.isfinite).batch(3),
    "split": lambda n: endless().batch(4, remainder="drop").take(n).split_batches(1, 2),
    "lanes": lambda n: fl.lanes(lane, 4).take(n).split_batches(1, 2),
    "take in lanes": lambda n: fl.lanes(lambda i, count: lane(i, count).take(n), 2),
    "zip": lambda n: fl.zip_streams([endless().take(n), endless().map(abs).take(n)]),
    "schedule": lambda n: (
        fl.mix([endless(), endless().map(np.negative)], {0: [1, 0], 9: [0, 1]}).batch(2).take(n)
    ),
}


@pytest.mark.parametrize("name", STREAMS)
def test_passes_are_one_long_pass(name):
    make = STREAMS[name]
    assert passes(PlainLoader(make(4)), 5) == run(make(20))
    jumping = PlainLoader(make(4))
    jumping.set_epoch(3)
    assert passes(jumping, 2) == run(make(20))[12:]


@pytest.mark.parametrize("name", STREAMS)
def test_a_state_of_any_step_goes_on_in_later_passes(name):
    loader, expected = PlainLoader(STREAMS[name](3)), run(STREAMS[name](12))
    states = []
    for epoch in range(3):
        states += [(3 * epoch + step, loader.state_dict()) for step, _ in enumerate(loader, 1)]
        states.append((3 * epoch + 3, loader.state_dict()))
    for done, state in states:
        resumed = PlainLoader(STREAMS[name](3))
        resumed.load_state_dict(json.loads(json.dumps(state)))
        resumed = pickle.loads(pickle.dumps(resumed)) if name == "batches" else resumed
        assert passes(resumed, 4 - state["epoch"]) == expected[done:]


@pytest.mark.parametrize("name", ["batches", "rows", "lanes"])
def test_a_pass_that_is_left_early_loses_nothing(name):
    loader = PlainLoader(STREAMS[name](10**9))
    seen = [plain(one) for _ in range(3) for one in itertools.islice(loader, 2)]
    assert seen == run(STREAMS[name](6))


def test_files_go_on_and_are_not_read_again_from_the_start(tmp_path):
    ids = fl.read_tfrecords(write_shards(tmp_path, [2500] * 4), num_epochs=None).parse_example(ID)
    seen = []
    loader = PlainLoader(ids.filter(lambda row: seen.append(row["id"]) or True).take(2000))
    assert [row["id"] for row in passes(loader, 2)] == list(range(4000))
    seen.clear()
    assert next(iter(loader))["id"] == 4000
    assert min(one for one in seen if one < 5000) > 2900


def test_a_drawn_seed_goes_on():
    assert sorted(passes(PlainLoader(endless(seed=None).take(10)), 5)) == list(range(50))


def test_the_program_may_change_its_array_between_passes():
    array = np.arange(4)
    loader = PlainLoader(fl.from_rows(array, num_epochs=None).take(2))
    list(loader)
    array *= 2
    assert list(loader) == [4, 6]


def test_a_finite_stream_beside_one_starts_its_next_epoch():
    finite = numbers(3, shuffle=True, seed=0).map(np.negative)
    loader = PlainLoader(fl.concatenate([endless().take(2), finite]))
    long = run(endless().take(6))
    for n in range(3):
        assert list(loader) == long[2 * n : 2 * n + 2] + run(finite.from_epoch(n))


def test_a_zip_with_a_finite_stream_stays_in_step():
    zipped = fl.zip_streams([numbers(50, shuffle=True, seed=0), endless().take(20)])
    assert all(a == b for a, b in passes(PlainLoader(zipped), 3))


def test_the_schedule_of_a_finite_mix_goes_on():
    streams = [fl.from_rows([value] * 4) for value in (0, 1)]
    loader = PlainLoader(fl.mix(streams, {0: [1, 0], 7: [0, 1]}))
    assert [list(loader) for _ in range(3)] == [[0, 0, 0, 0], [0, 0, 0, 1, 1, 1, 1], [1, 1, 1, 1]]


def test_ranks_merge_their_states_between_passes():
    stream = fl.lanes(lane, 4).take(3)
    ranks = [PlainLoader(stream.split_batches(rank, 2)) for rank in range(2)]
    for loader in ranks:
        passes(loader, 2)
    whole = PlainLoader(stream.split_batches(0, 1))
    whole.load_state_dict(fl.merge_states(loader.state_dict() for loader in ranks))
    assert passes(whole, 2) == run(fl.lanes(lane, 4).take(12))[6:]


def test_ranks_that_shard_a_take_go_on_together():
    ranks = [passes(PlainLoader(endless().take(10).shard(rank, 2)), 5) for rank in range(2)]
    assert sorted(ranks[0] + ranks[1]) == list(range(50))


def test_a_state_of_the_last_batch_goes_on_in_the_epoch_that_is_set():
    loader, resumed = (PlainLoader(endless(seed=None).take(25)) for _ in range(2))
    seen = list(itertools.islice(loader, 25))
    resumed.load_state_dict(loader.state_dict())
    resumed.set_epoch(1)
    assert sorted(seen + list(resumed)) == list(range(50))


@pytest.mark.parametrize("adds", [True, False])
def test_a_take_may_be_added_or_removed_in_a_later_pass(adds):
    rows = fl.mix([endless()], seed=0).shuffle(5)
    old, new = (rows, rows.take(9)) if adds else (rows.take(9), rows)
    loader, resumed = PlainLoader(old), PlainLoader(new)
    loader.set_epoch(2)
    batches = iter(loader)
    list(itertools.islice(batches, 3))
    resumed.load_state_dict(loader.state_dict())
    resumed._start_options["strict"] = False
    expected = list(itertools.islice(itertools.chain(batches, *[loader] * (not adds)), 15))
    assert list(itertools.islice(itertools.chain(resumed, resumed), 15)) == expected


def test_a_file_that_grows_and_a_queue_do_not_end_a_run(tmp_path):
    (tmp_path / "log").write_text("1\n2\n3\n")
    loader = PlainLoader(fl.read_lines(tmp_path / "log", num_epochs=None).map(int).take(2))
    list(loader)
    (tmp_path / "log").write_text("1\n2\n3\n4\n")
    assert list(loader) == [3, 4]
    (queue := fl.FIFOQueue(1, "int64")).close()
    loader = PlainLoader(fl.mix([fl.from_queue(queue), endless()], stop="all").take(4))
    assert len(passes(loader, 2)) == 8


@pytest.mark.parametrize(
    "rows",
    [
        numbers(9, shuffle=True, seed=0),
        numbers(9, seed=0).shuffle(4),
        fl.mix([numbers(9), numbers(5)], seed=0),
    ],
)
def test_a_skip_that_would_pass_over_other_rows_is_refused(rows, caplog):
    loader, jumping = PlainLoader(rows.skip(2).batch(2)), PlainLoader(rows.skip(2))
    assert "refuse a second pass" in caplog.text
    assert passes(loader, 1) == run(loader.dataset)
    jumping.set_epoch(1)
    for one in loader, jumping:
        with pytest.raises(ValueError, match=r"skip\(2\) follows a shuffle.*fl\.split"):
            list(one)


def test_a_skip_that_passes_over_the_same_rows_is_not():
    assert passes(PlainLoader(endless().skip(5).take(4)), 3) == run(endless().take(17))[5:]
    assert sorted(passes(PlainLoader(numbers(4).skip(2).shuffle(4)), 2)) == [2, 2, 3, 3]
