"""A shuffle is as good as a plain pool, and no two elements draw alike."""

import random

import numpy as np
import pytest
from released import PlainLoader
from support import numbers, run

import feedline as fl

POOL = 1000


def shuffled(count, seed):
    return np.concatenate(
        list(numbers(count, seed=seed).shuffle_batch(4096, min_after_dequeue=POOL))
    )


def plain_pool(count, seed):
    rng, pool, out = np.random.default_rng(seed), list(range(POOL)), []
    for number, slot in zip(range(POOL, count), rng.integers(POOL, size=count), strict=False):
        out.append(pool[slot])
        pool[slot] = number
    return np.array(out + list(rng.permutation(pool)))


def distance(a, b):
    """The largest gap between the two distribution functions."""
    points = np.union1d(a, b)
    shares = [np.searchsorted(np.sort(one), points, "right") / len(one) for one in (a, b)]
    return np.abs(shares[0] - shares[1]).max()


@pytest.mark.parametrize("first", [0, 256, 2000, 12_000])
def test_outputs_are_spread_as_a_plain_pool_s(first):
    ours, theirs = (
        np.array([make(15_000, seed)[first : first + 256] for seed in range(40)])
        for make in (shuffled, plain_pool)
    )
    assert distance(ours.ravel(), theirs.ravel()) < 0.03
    for phase in range(8):
        assert distance(ours[:, phase::8].ravel(), theirs.ravel()) < 0.065
    for lag in 1, 7, 8, 9, 16:
        steps = [(one[:, lag:] - one[:, :-lag]).ravel() for one in (ours, theirs)]
        assert distance(*steps) < 0.03


def test_no_class_crowds_a_batch_of_sorted_data():
    def most_of_one_class(order):
        return max(np.bincount(batch // 20).max() for batch in order[:2560].reshape(10, -1))

    ours, theirs = (
        np.mean([most_of_one_class(make(5000, seed)) for seed in range(20)])
        for make in (shuffled, plain_pool)
    )
    assert ours < theirs + 1


def draw(row, rng):
    return {"draws": np.append(row["draws"], rng.integers(1 << 62))}


def draw_for_batch(batch, rng):
    """One draw, which the batch's first row carries."""
    added = np.full((len(batch["draws"]), 1), -1)
    added[0] = rng.integers(1 << 62)
    return {"draws": np.hstack([batch["draws"], added])}


def trimmed(stream):
    return stream.map(fl.ops.PadOrTrim(16, -1), key="draws")


LINKS = [
    lambda s: s.random_map(draw),
    lambda s: s.random_map(draw).skip_errors(),
    lambda s: s.random_map(draw).filter(len),
    lambda s: s.shuffle(7),
    lambda s: trimmed(s).batch(3).random_map(draw_for_batch).unbatch().map(without_padding),
    lambda s: s.flat_map(lambda row: [row, {"draws": row["draws"][:0]}]).random_map(draw),
    lambda s: fl.mix([s, s], stop="all"),
    lambda s: fl.mix([s, fl.mix([s.take(20), s.take(20)], stop="all")], stop="all", seed=0),
]
ENDINGS = [
    lambda s: s.batch(4, remainder="drop"),
    lambda s: s.batch(4, remainder="drop", dynamic_pad=True),
    lambda s: s.batch(4, remainder="drop").map(dict),
    lambda s: s.batch(4, remainder="drop").skip_errors(),
]


def without_padding(row):
    return {"draws": row["draws"][row["draws"] >= 0]}


# Each gives one of two ranks its stream, from a source and a function that adds the chain.
DIVISIONS = [
    lambda source, chain, rank: chain(source).take(9).split_batches(rank, 2),
    lambda source, chain, rank: chain(source.shard(rank, 2)).take(9),
    lambda source, chain, rank: chain(fl.mix([source.shard(rank, 2), source], [1, 1])).take(9),
    lambda source, chain, rank: chain(source.shard(rank, 2).take(20)),
    lambda source, chain, rank: (
        fl.lanes(lambda i, n: chain(source.shard(i, n)), 4).take(9).split_batches(rank, 2)
    ),
]


@pytest.mark.parametrize("seed", range(100))
def test_no_two_elements_of_a_chain_draw_alike_on_any_rank_or_in_any_pass(seed):
    rng = random.Random(seed)
    division = DIVISIONS[seed % len(DIVISIONS)]
    options = {"num_epochs": rng.choice([1, 2, None]), "repeats": rng.randint(1, 2)}
    if division is DIVISIONS[-1]:
        options["num_epochs"] = None
    source = fl.from_rows({"draws": np.zeros((30, 0), int)}, seed=0, **options)

    def chain(stream):
        links = random.Random(seed)
        for link in links.choices(LINKS, k=links.randint(1, 3)):
            stream = link(stream)
        return links.choice(ENDINGS)(trimmed(stream.random_map(draw)))

    loaders = [
        PlainLoader(division(source, chain, rank).random_map(draw_for_batch)) for rank in range(2)
    ]
    batches = [batch for loader in loaders for _ in range(3) for batch in loader]
    draws = np.concatenate([batch["draws"].ravel() for batch in batches])
    draws = draws[draws >= 0]
    assert len(np.unique(draws)) == len(draws) > 60


@pytest.mark.parametrize(
    "after",
    [lambda s: s.shuffle(50), lambda s: fl.mix([s, s.map(np.negative)], [1, 1], seed=0)],
    ids=["pool", "mix"],
)
def test_the_order_after_a_shard_differs_from_rank_to_rank(after):
    ranks = [run(after(numbers(4000, seed=0).shard(rank, 4)).take(900)) for rank in range(4)]
    assert np.mean(np.ptp(ranks, axis=0) <= 3) < 0.05


@pytest.mark.parametrize(("rows", "repeats", "ranks"), [(40, 3, 2), (41, 2, 4), (24, 4, 3)])
def test_shards_of_repeats_get_pairs(rows, repeats, ranks):
    repeated = fl.from_rows(np.arange(rows), shuffle=True, seed=0, repeats=repeats).map(abs)
    shards = [run(repeated.shard(rank, ranks)) for rank in range(ranks)]
    assert sorted(n for shard in shards for n in shard) == sorted(run(repeated))
    for rank, shard in enumerate(shards):
        assert len(shard) == len(repeated.shard(rank, ranks))
        assert all(a != b for a, b in zip(shard[::2], shard[1::2], strict=False))


def test_divided_lanes_without_a_seed_draw_anew_and_resume():
    def lane(index, count):
        rows = numbers(8, num_epochs=None).shard(index, count)
        return rows.random_map(lambda _, rng: rng.random()).batch(2, remainder="drop")

    stream = fl.lanes(lane, 2).take(3)
    whole = stream.split_batches(0, 1)
    feeds = [stream.split_batches(rank, 2).start() for rank in range(2)]
    state = fl.merge_states([feed.state_dict() for feed in feeds])
    seen = [[*a, *b] for a, b in zip(*feeds, strict=True)]
    assert seen == run(whole, state=state) != run(whole)


def test_branches_that_end_in_a_batch_draw_apart():
    branch = numbers(200, seed=0).random_map(lambda _, rng: rng.integers(1 << 62)).batch(4)
    assert len(np.unique(list(fl.mix([branch, branch], stop="all")))) == 400


def test_ranks_whose_share_is_all_padding_draw_apart():
    batches = fl.from_rows({"x": [0]}, seed=0).batch(4, remainder="pad")
    noise = [
        batches.split_batches(rank, 4).random_map(lambda _, rng: rng.random()) for rank in range(4)
    ]
    assert len({next(iter(one)) for one in noise}) == 4


def test_a_mix_keeps_the_order_of_its_branches_so_that_their_shards_stay_disjoint():
    rows = numbers(100, shuffle=True, seed=0).shuffle(9)
    assert sorted(fl.mix([rows.shard(0, 2), rows.shard(1, 2)], stop="all")) == list(range(100))


def test_a_wide_mix_draws_by_its_weights():
    weights = np.random.default_rng(0).permutation([0, 0, 50, *range(1, 38)])
    streams = [fl.slice_input_producer([i], seed=0) for i in range(40)]
    counts = np.bincount(next(iter(fl.mix(streams, weights).batch(200_000))), minlength=40)
    expected = weights / weights.sum() * 200_000
    assert (np.abs(counts - expected) <= 4 * np.sqrt(expected)).all()
