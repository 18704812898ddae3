"""`strict=False`."""

import collections
import dataclasses
import itertools
import json
import random

import numpy as np
import pytest
from support import ID, assert_resumes, numbers, plain, run, write, write_shards

import feedline as fl
from feedline.errors import FailedPreconditionError


def advance(stream, steps, **options):
    with stream.start(**options) as feed:
        taken = list(map(plain, itertools.islice(feed, steps)))
        return taken, json.loads(json.dumps(feed.state_dict()))


def rest_under(new, old, steps):
    taken, state = advance(old, steps)
    return taken, run(new, state=state, strict=False)


def constant(value):
    return fl.from_rows([value], num_epochs=None, seed=0)


def test_take_counts_what_was_delivered(caplog):
    assert rest_under(numbers(9).take(5), numbers(9).take(3), 3)[1] == [3, 4]
    assert "take(3) became take(5)" in caplog.text
    assert rest_under(numbers(9).take(2), numbers(9).take(5), 3)[1] == []
    assert rest_under(numbers(9).map(abs).take(5), numbers(9).map(abs), 3)[1] == [3, 4]
    assert rest_under(numbers(5).map(abs), numbers(5).map(abs).take(3), 3)[1] == [3, 4]


def test_new_weights_hold_from_the_next_draw():
    def mixed(weights):
        return fl.mix([constant(0), constant(1)], weights).filter(np.isfinite).take(2000)

    assert set(rest_under(mixed([0, 1]), mixed([1, 0]), 700)[1]) == {1}


def test_a_pool_keeps_its_members_and_then_forgets_the_old_weights():
    old = fl.mix([constant(0)]).shuffle(50)
    new = fl.mix([constant(0), constant(1)], [0, 1]).shuffle(50)
    soon, early = advance(new, 10, state=advance(old, 300)[1], strict=False)
    later, late = advance(new, 3000, state=early)
    assert (soon + later).count(0) == 50
    assert ("earlier" in str(early), "earlier" in str(late)) == (True, False)


def test_skip_errors_gets_past_the_record_that_ended_the_run(tmp_path):
    records = [{"id": i} if i != 50 else {} for i in range(99)]
    rows = fl.read_tfrecords(write(tmp_path / "x", records), seed=0).parse_example(ID).shuffle(9)
    seen = []
    with rows.batch(4).start() as feed:
        with pytest.raises(ValueError, match="record 50"):
            seen.extend(i for batch in feed for i in batch["id"])
        state = feed.state_dict()
    mended = rows.skip_errors().batch(4)
    with pytest.raises(FailedPreconditionError, match=r"skip_errors was added.*strict=False"):
        mended.start(state=state)
    seen += [i for batch in run(mended, state=state, strict=False) for i in batch["id"]]
    assert sorted(seen) == [*range(50), *range(51, 99)]


def test_a_finished_run_gets_more_epochs_on_each_shard():
    for index in range(3):
        old, new = (numbers(10, num_epochs=n).shard(index, 3).batch(3) for n in (1, 2))
        taken, rest = rest_under(new, old, 99)
        assert [i for batch in taken + rest for i in batch] == [
            i for batch in run(new) for i in batch
        ]


def test_with_fewer_epochs_the_one_that_was_begun_is_finished(tmp_path, caplog):
    files = write_shards(tmp_path, [20, 20])
    old, new = (fl.read_tfrecords(files, num_epochs=n, seed=0).shuffle(5) for n in (None, 1))
    taken, rest = rest_under(new, old, 50)
    assert set(collections.Counter(taken + rest).values()) == {2}
    assert "2 epochs had been begun" in caplog.text


def test_lanes_change_on_each_rank_and_merge():
    def stream(size, weights):
        def lane(index, count):
            rows = numbers(10**5, num_epochs=None, seed=0).shard(index, count)
            return fl.mix([rows, constant(-1)], weights).shuffle(5).batch(size, remainder="drop")

        return fl.lanes(lane, 2)

    old, new = stream(2, [1, 1]), stream(3, [1, 0])
    before = [advance(old.split_batches(rank, 2), 20) for rank in range(2)]
    merged = fl.merge_states([state for _, state in before])
    during = [
        advance(new.split_batches(rank, 2), 1, state=merged, strict=False) for rank in range(2)
    ]
    after, _ = advance(
        new.split_batches(0, 1), 100, state=fl.merge_states([one for _, one in during])
    )
    seen = sorted(
        i for taken, _ in [*before, *during, (after, 0)] for batch in taken for i in batch if i >= 0
    )
    assert seen[:400] == list(range(400))
    assert -1 not in np.ravel(after[20:])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (numbers(9, seed=0), numbers(9, seed=1), "seed=0"),
        (numbers(9).shuffle(3), numbers(9).shuffle(4), r"shuffle\(3\)"),
        (numbers(9).shuffle(30), numbers(9, num_epochs=2).shuffle(30), "begun to drain"),
        (numbers(9).batch(2).shuffle(2), numbers(9).batch(3).shuffle(2), r"batch\(2"),
        (numbers(9).batch(2).shard(0, 2), numbers(9).batch(3).shard(0, 2), r"batch\(2"),
        (numbers(9).filter(bool), numbers(9).map(abs).filter(bool), "map"),
        (
            fl.concatenate([numbers(1), numbers(9)]),
            fl.concatenate([numbers(1, num_epochs=2), numbers(9)]),
            "gone on",
        ),
        (
            numbers(3).batch(2).unbatch().batch(2),
            numbers(3, num_epochs=2).batch(2).unbatch().batch(2),
            "exactly once",
        ),
        (numbers(9).shuffle(3), numbers(9).skip_errors().shuffle(3), "skip_errors was added ahead"),
        (fl.mix([numbers(9)] * 2), fl.mix([numbers(9)]), "mix"),
    ],
)
def test_what_is_still_refused(old, new, message):
    with pytest.raises(FailedPreconditionError, match=message):
        rest_under(new, old, 2)


@dataclasses.dataclass(frozen=True)
class Plan:
    """Source `i` has the ids from `100 * i` on."""

    shape: tuple
    epochs: tuple = (2, 2)
    weights: tuple = (1, 1)
    batch: int = 3
    take: int | None = None
    maps: int = 0
    skips: bool = False

    def source(self, folder, i):
        options = {"num_epochs": self.epochs[i], "shuffle": True, "seed": self.shape[0]}
        if i % 2:
            return fl.from_rows({"id": np.arange(40) + 100 * i}, **options)
        files = [
            write(folder / f"{i}-{k}", [{"id": 100 * i + n} for n in range(k, 40, 4)])
            for k in range(4)
        ]
        return fl.read_tfrecords(files, cycle_length=2, **options).parse_example(ID)

    def stream(self, folder):
        sources = [self.source(folder, i) for i in range(len(self.epochs))]
        stream = fl.mix(sources, self.weights, stop="all")
        for stage in self.shape[1:]:
            stream = MIDDLE[stage](stream)
        for _ in range(self.maps):
            stream = stream.map(fl.ops.Cast("int64"), key="id")
        stream = (stream.skip_errors() if self.skips else stream).batch(self.batch)
        return stream if self.take is None else stream.take(self.take)

    def changed(self, rng):
        count = len(self.epochs)
        changes = [
            {"epochs": tuple(n + rng.randrange(2) for n in self.epochs)},
            {"weights": tuple(rng.choice([1, 2, 9]) for _ in range(count))},
            {"epochs": (*self.epochs, 1), "weights": (*self.weights, 1)},
            {"batch": rng.randint(1, 6)},
            {"take": rng.choice([None, 1000, 2000])},
            {"maps": self.maps if self.skips else rng.randrange(3)},
            {"skips": True},
        ]
        return dataclasses.replace(self, **rng.choice(changes))


MIDDLE = {
    "shuffle": lambda s: s.shuffle(7),
    "filter": lambda s: s.filter(bool),
    "rebatch": lambda s: s.batch(4).unbatch(),
    "bucket": lambda s: s.bucket_by_length("id", [20, 110], 3).unbatch(),
    "pack": lambda s: (
        s.map(fl.ops.Reshape([1]), key="id").pack("id", 1, whole=True).select("id").unbatch()
    ),
}


@pytest.mark.parametrize("seed", range(80))
def test_random_changes_keep_each_record_once(tmp_path, seed):
    rng = random.Random(seed)
    plan = Plan((rng.choice([None, 1]), *rng.choices(list(MIDDLE), k=rng.randrange(4))))
    batches, state = advance(plan.stream(tmp_path), rng.randrange(9))
    for change in range(5):
        new = plan.changed(rng).changed(rng)
        try:
            taken, state = advance(
                new.stream(tmp_path), rng.randrange(12), state=state, strict=False
            )
        except FailedPreconditionError as error:  # a source may have ended by now
            assert change > 0
            assert "exactly once" in str(error)  # noqa: PT017
        else:
            plan, batches = new, batches + taken
    batches += run(plan.stream(tmp_path), state=state)
    expected = {100 * i + n: epochs for i, epochs in enumerate(plan.epochs) for n in range(40)}
    assert collections.Counter(i for batch in batches for i in batch["id"]) == expected


def test_later_states_are_exact_again():
    old = fl.mix([numbers(60, seed=0), numbers(50)], stop="all").shuffle(9).batch(2)
    new = (
        fl.mix([numbers(60, seed=0), numbers(50), numbers(9, seed=5)], [1, 5, 1], stop="all")
        .shuffle(9)
        .batch(3)
    )
    state = advance(old, 10)[1]
    whole = run(new, state=state, strict=False)
    for steps in range(0, len(whole), 3):
        assert run(new, state=advance(new, steps, state=state, strict=False)[1]) == whole[steps:]
    assert assert_resumes(new)


def test_a_long_replay_shows_its_progress(capfd):
    import time

    pause = [0]
    stream = numbers(99, seed=0).filter(lambda _: not time.sleep(pause[0])).shuffle(20)
    state = advance(stream, 5)[1]
    pause[0] = 0.1
    advance(stream, 1, state=state, num_threads=1)
    assert "feedline: resuming; replayed " in capfd.readouterr().err


def test_parsing_may_be_added_or_removed():
    lines = fl.from_rows([json.dumps({"id": i}) for i in range(4)])
    assert rest_under(lines.parse_json(ID).batch(2), lines.batch(2), 1)[1] == [{"id": [2, 3]}]
    assert len(rest_under(lines, lines.parse_json(ID), 1)[1]) == 3


def test_a_mix_keeps_the_default_stop_that_it_began_with():
    streams = [numbers(3, seed=0), numbers(90)]
    taken, rest = rest_under(fl.mix(streams, [2, 1]), fl.mix(streams), 1)
    assert len(taken + rest) == 93
    with pytest.raises(FailedPreconditionError, match="stop='all', not 'first'"):
        rest_under(fl.mix(streams, stop="first"), fl.mix(streams), 1)
