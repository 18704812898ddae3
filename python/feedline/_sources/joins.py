"""Streams that are made of several others."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat

from feedline._base import arguments as check
from feedline._base.sharing import sharing
from feedline._plan.node import Node
from feedline._plan.pairing import may_drop_pairs
from feedline._plan.stage import Stage
from feedline._plan.stages.joins import Concatenate, Lanes, Zip
from feedline._plan.stages.maps import ahead_of_collate
from feedline._plan.stages.mix import Mix, Weights
from feedline._plan.stages.order import divides
from feedline._plan.stages.steps import Steps
from feedline._stream import Stream

_MOST_LANES = 2**15


def mix(
    streams: Iterable[Stream],
    weights: Sequence[float] | Mapping[int, Sequence[float]] | None = None,
    *,
    seed: int | None = None,
    stop: str | None = None,
) -> Stream:
    """Draws each element from one of `streams`, by weight.

    Args:
        streams: A list of streams.
        weights: One for each. Or a schedule, such as `{0: [3, 1], 50_000: [1, 3]}`, whose keys
            count the mix's own draws, and in which a weight of 0 pauses a stream.
        seed: By default it is derived from those of the streams that have one.
        stop: Whether it ends with the "first" stream or with "all". By default that is "all"
            without weights, so that nothing is lost, and "first" with them, so that they hold.

    Examples:
        >>> web = fl.from_rows(["web"], num_epochs=None)
        >>> books = fl.from_rows(["book"], num_epochs=None)
        >>> list(fl.mix([web, books], [3, 1], seed=0).take(1000)).count("web")
        739
    """
    inputs = _nodes_of(streams, "mix")
    (_, first), *later = _schedule([1] * len(inputs) if weights is None else weights, len(inputs))
    until = _default_stop(inputs, weights) if stop is None else stop
    check.choice("stop", until, ("first", "all"))
    stage = Mix(first, check.optional_seed(seed), until, stop is not None, tuple(later))
    return Stream(Node(stage, *inputs))


def _default_stop(inputs: Sequence[Node], weights: object) -> str:
    if weights is not None:
        return "first"
    if len({node.traits.endless for node in inputs}) > 1:
        raise ValueError(
            "mix has an endless stream beside one that ends. Pass stop='first' to end with that, "
            "or stop='all' to go on without it"
        )
    return "all"


def concatenate(streams: Iterable[Stream]) -> Stream:
    """The elements of each of `streams` in turn.

    Args:
        streams: A list of streams, of which only the last may be endless.

    Examples:
        >>> list(fl.concatenate([fl.from_rows(["a"]), fl.from_rows(["b", "c"])]))
        ['a', 'b', 'c']
    """
    inputs = _nodes_of(streams, "concatenate")
    for index, node in enumerate(inputs[:-1]):
        if node.traits.endless:
            raise ValueError(
                f"streams[{index}] is endless, so the next would never come; "
                "give it num_epochs, or use take"
            )
    return Stream(Node(Concatenate(len(inputs)), *inputs))


def zip_streams(streams: Sequence[Stream] | Mapping[str, Stream]) -> Stream:
    """Tuples or dicts of an element of each of `streams`, until the first of them ends.

    Pairs stay pairs: what `skip_errors` drops in one stream, it drops in all.

    Args:
        streams: A list or a dict of streams.

    Examples:
        >>> list(fl.zip_streams({"en": fl.from_rows(["cat"]), "fr": fl.from_rows(["chat"])}))
        [{'en': 'cat', 'fr': 'chat'}]
    """
    if not isinstance(streams, Mapping):
        return _zipped(streams, None)
    keys = tuple(check.key_path("each key of streams", key) for key in streams)
    return _zipped(streams.values(), keys)


def _zipped(streams: Any, keys: tuple[str, ...] | None) -> Stream:
    inputs = _nodes_of(streams, "zip_streams")
    unseeded = [{one for one in node.walk() if not one.traits.repeatable} for node in inputs]
    if sum(map(len, unseeded)) > len(set().union(*unseeded)):
        raise ValueError(
            "two of the streams come from one shuffle without a seed, which would give each "
            "another order and mismatch their elements; give the source a seed"
        )
    return Stream(Node(Zip(len(inputs), keys, may_drop_pairs(inputs)), *inputs))


def lanes(make: Callable[[int, int], Stream], count: int) -> Stream:
    """Joins a batch of each of the streams `make(index, count)`, until the first of them ends.

    `split_batches` then gives each rank some whole lanes, so that none does another's work. Give
    the sources in all lanes the same seeds, and `shard=(index, count)`. Pools, mixes and elements
    draw apart in each lane.

    Args:
        make: Gives a lane's stream of batches.
        count: How many lanes there are. Choose it so that every number of ranks divides it.

    Examples:
        >>> def lane(index, count):
        ...     return fl.from_rows(range(8)).shard(index, count).batch(2, remainder="drop")
        >>> list(fl.lanes(lane, 2))
        [array([0, 2, 1, 3]), array([4, 6, 5, 7])]
    """
    check.function("make", make)
    total = check.integer("count", count, 1, _MOST_LANES)
    with sharing():
        made = [make(index, total) for index in range(total)]
    for index, stream in enumerate(made):
        if not isinstance(stream, Stream):
            raise TypeError(f"make must return a stream, got {type(stream).__name__}")
        if not stream._node.traits.batched:
            raise ValueError(f"each lane must give batches, but lane {index} has no batch")
    inputs = _nodes_of(made, "lanes")
    _require_equal_seeds(inputs)
    if not any(lane.traits.collated for lane in inputs):
        return Stream(Node(Lanes(total), *inputs))
    listed, collates = zip(*map(_with_collate_left_out, inputs), strict=True)
    return Stream(Node(collates[0], Node(Lanes(total), *listed)))


def _with_collate_left_out(lane: Node) -> tuple[Node, Stage]:
    """It is called once, on the rows of all of a rank's lanes."""
    listed, (collate, *later) = ahead_of_collate(lane, "lanes")
    for stage in later:
        if isinstance(stage, Steps):
            raise ValueError(f"a {stage.kind} that follows collate must follow lanes too")
        listed = Node(stage, listed)
    return listed, collate


def _require_equal_seeds(inputs: Sequence[Node]) -> None:
    """Shards of orders that differ only in their seeds overlap."""
    seen: dict[str, list[object]] = {}
    for lane in inputs:
        for place, shard in enumerate(lane.walk()):
            if not (divides(shard.stage) and shard.traits.reshuffled):
                continue
            ahead = [(stage.kind, stage.arguments()) for stage in shard.inputs[0].stages()]
            seeds = [arguments.pop("seed", None) for _, arguments in ahead]
            if seen.setdefault(repr((place, ahead)), seeds) != seeds:
                raise ValueError(
                    f"the lanes have other seeds ahead of {shard.stage.display_name()}, so their "
                    "shards would overlap; give all lanes the same seed"
                )


def _nodes_of(streams: Any, function: str) -> tuple[Node, ...]:
    given = _list_of("streams", streams, Stream, "streams")
    if not given:
        raise ValueError("streams is empty")
    return tuple(one._unsplit(function) for one in given)


def _schedule(weights: Any, count: int) -> list[tuple[int, Weights]]:
    if not isinstance(weights, Mapping):
        return [(0, _checked_weights(weights, count))]
    if not all(isinstance(one, Iterable) for one in weights.values()):
        raise TypeError(
            "weights must be a list of numbers, or a schedule such as {0: [3, 1], 1000: [1, 3]}; "
            f"got {weights!r}"
        )
    schedule = sorted(
        (check.integer("each key of weights", start), _checked_weights(one, count))
        for start, one in weights.items()
    )
    if not schedule or schedule[0][0] != 0:
        raise ValueError("a schedule of weights must begin at draw 0")
    return schedule


def _checked_weights(weights: Any, count: int) -> Weights:
    shares = tuple(map(float, _list_of("weights", weights, SupportsFloat, "numbers")))
    if len(shares) != count:
        raise ValueError(f"weights must have {count} numbers, got {len(shares)}")
    if min(shares) < 0 or not 0 < sum(shares) < math.inf:
        raise ValueError(
            f"weights must be 0 or more, with a finite sum above 0; got {list(shares)}"
        )
    return shares


def _list_of(name: str, value: Any, kind: type, plural: str) -> list[Any]:
    """Refuses a set, whose order differs between processes, and a dict, which gives its keys."""
    if isinstance(value, Iterable) and not isinstance(value, Stream | set | frozenset | Mapping):
        items = list(value)
        if all(isinstance(item, kind) for item in items):
            return items
    raise TypeError(f"{name} must be a list of {plural}, got {value!r}")
