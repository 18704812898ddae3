"""Lanes, their division among ranks, and their states."""

import numpy as np
import pytest
from support import assert_resumes_on_any_ranks, numbers, run

import feedline as fl


def endless(index, count):
    return numbers(64, num_epochs=None, shuffle=True, seed=0).shard(index, count)


def batches(index, count):
    return endless(index, count).batch(2, remainder="drop")


def states_after(stream, steps, size):
    states = []
    for rank in range(size):
        with stream.split_batches(rank, size).start() as feed:
            for _ in range(steps):
                next(feed)
            states.append(feed.state_dict())
    return states


def test_a_batch_joins_one_of_each_lane_until_the_first_ends():
    stream = fl.lanes(lambda i, _: fl.from_rows(np.arange(5 + 3 * i) + 10 * i).batch(2), 2)
    assert (len(stream), run(stream)) == (3, [[0, 1, 10, 11], [2, 3, 12, 13], [4, 14, 15]])
    mapped = fl.lanes(lambda i, _: numbers(4).batch(2).map(lambda x: x + 10 * i), 2)
    assert run(mapped) == [[0, 1, 10, 11], [2, 3, 12, 13]]


def test_padding_is_marked_in_each_lane():
    stream = fl.lanes(lambda i, _: fl.from_rows({"x": [i] * 3}).batch(2, remainder="pad"), 2)
    assert run(stream)[1] == {"x": [0, 0, 1, 1], "valid": [True, False, True, False]}


def test_shards_stay_disjoint_while_all_else_draws_apart():
    pooled = numbers(64, seed=0).shuffle(16)
    assert sorted(np.ravel(run(fl.lanes(lambda i, n: pooled.shard(i, n).batch(4), 4)))) == list(
        range(64)
    )
    for same in (
        pooled,
        numbers(64, seed=0).random_map(lambda _, rng: rng.random()),
        fl.mix([numbers(32), numbers(32).map(np.negative)], seed=0, stop="all"),
    ):
        (both,) = run(fl.lanes(lambda *_, same=same: same.batch(64), 2))
        assert both[:64] != both[64:]


def test_a_rank_works_only_on_its_own_lanes():
    seen = set()

    def lane(index, count):
        return (
            endless(index, count)
            .filter(lambda _: seen.add(index) or True)
            .batch(2, remainder="drop")
        )

    with fl.lanes(lane, 8).take(5).split_batches(1, 4).start() as feed:
        assert [len(batch) for batch in feed] == [4] * 5
        assert [step.name.partition("(")[0] for step in feed.stats().steps].count("filter") == 1
    assert seen == {2, 3}


def test_a_long_run_of_packed_lanes_resumes_on_any_ranks():
    def lane(index, count):
        rows = fl.from_rows(np.arange(5000), num_epochs=None, seed=0).shard(index, count)
        texts = rows.random_map(lambda n, rng: {"t": np.full(rng.integers(9), n)})
        return texts.pack("t", 8, overlap=1).shuffle(20).batch(2, remainder="drop")

    assert_resumes_on_any_ranks(lane, steps=150)


def test_the_merged_state_is_that_of_a_single_rank():
    stream = fl.lanes(batches, 4).skip(2)
    assert fl.merge_states(states_after(stream, 700, 4) * 2) == states_after(stream, 700, 1)[0]


def test_states_that_do_not_belong_together():
    stream = fl.lanes(batches, 4)
    first, second = states_after(stream, 3, 2)
    for states, message in (
        ([first], "lack lane 2 and 1 more"),
        ([first, states_after(stream, 4, 2)[1]], "different steps"),
        ([first, states_after(stream.take(9), 3, 2)[1]], "different streams"),
    ):
        with pytest.raises(fl.errors.FailedPreconditionError, match=message):
            fl.merge_states(states)
    with pytest.raises(fl.errors.FailedPreconditionError, match="merge_states"):
        stream.split_batches(0, 2).start(state=second)


def test_loaders_states_merge():
    loaders = pytest.importorskip("feedline.torch", exc_type=ImportError)
    stream = fl.lanes(batches, 4).take(3)
    ranks = [loaders.Loader(stream.split_batches(rank, 2)) for rank in range(2)]
    assert fl.merge_states([one.state_dict() for one in ranks])["position"] is None
    passes = list(map(iter, ranks))
    list(map(next, passes))
    single = loaders.Loader(stream.split_batches(0, 1))
    single.load_state_dict(fl.merge_states([one.state_dict() for one in ranks]))
    assert [batch.tolist() for batch in single] == run(stream)[1:]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fl.lanes(batches, 3), "3 lanes do not divide among 2"),
        (lambda: fl.lanes(batches, 2).map(abs), "only take and skip"),
        (lambda: fl.lanes(lambda i, n: endless(i, n).batch(2), 2), "one batch size"),
        (
            lambda: fl.lanes(lambda i, _: numbers(4 + 2 * i).batch(2, remainder="drop"), 2),
            "one known length",
        ),
        (lambda: fl.lanes(endless, 2), "has no batch"),
    ],
)
def test_lanes_that_cannot_be_split(make, message):
    with pytest.raises(ValueError, match=message):
        make().split_batches(0, 2)


def test_lanes_whose_shards_would_overlap_are_refused():
    with pytest.raises(ValueError, match="same seed"):
        fl.lanes(lambda i, n: numbers(8, shuffle=True, seed=i).shard(i, n).batch(2), 2)


def test_padded_lanes_join_after_a_map():
    def lane(index, _):
        rows = fl.from_rows([{"t": [1] * (index + 1)}])
        return rows.batch(1, dynamic_pad=True, pad_value=-1).map(dict)

    assert run(fl.lanes(lane, 2)) == [{"t": [[1, -1], [1, 1]]}]
