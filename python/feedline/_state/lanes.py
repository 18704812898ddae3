"""States of lanes that are divided among ranks, each of which saves only its own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.stages.batches import SplitBatches
from feedline._plan.stages.joins import Lanes
from feedline._state import saving
from feedline.errors import FailedPreconditionError

_State = Mapping[str, Any]


def merge_states(states: Iterable[_State]) -> dict[str, Any]:
    """One state from those that all ranks saved at a step, which loads on any number of ranks.

    They are all from `Feed.state_dict`, or all from a loader's `state_dict`.

    Args:
        states: That of each rank.

    Raises:
        FailedPreconditionError: If a lane is missing, or they are from other steps or streams.

    Examples:
        >>> rows = fl.from_rows(range(8))
        >>> both = fl.lanes(lambda i, n: rows.shard(i, n).batch(2, remainder="drop"), 2)
        >>> feeds = [both.split_batches(rank, 2).start() for rank in (0, 1)]
        >>> first = [next(feed) for feed in feeds]
        >>> state = fl.merge_states([feed.state_dict() for feed in feeds])
        >>> list(both.split_batches(0, 1).start(state=state))
        [array([4, 6, 5, 7])]
    """
    if isinstance(states, Mapping) or not isinstance(states, Iterable):
        raise TypeError(f"states must be a list of states, got {type(states).__name__}")
    given = list(states)
    if not given:
        raise ValueError("states is empty")
    if all(isinstance(one, Mapping) and "epoch" in one for one in given):
        return _merged_loaders(given)
    merged = joined(given)
    if lanes := _lanes_in(merged["position"]):
        last = next(one for one in reversed(merged["stages"]) if one["kind"] == Lanes.kind)
        _require(lanes, range(len(last["inputs"])), "the states lack", "merge those of all ranks")
    return merged


def _merged_loaders(states: list[_State]) -> dict[str, Any]:
    first, *others = ({**one, "position": one.get("position") is None} for one in states)
    if any(one != first for one in others):
        raise FailedPreconditionError("the states are from different steps or epochs")
    positions = [one.get("position") for one in states]
    return {**first, "position": None if positions[0] is None else merge_states(positions)}  # type: ignore[arg-type]


def own_lanes(node: Node) -> range | None:
    """The lanes that this rank runs, if they are divided."""
    if not (node.traits.laned and node.traits.split):
        return None
    stages = [one.stage for one in tree.descend(node, lambda one: not isinstance(one.stage, Lanes))]
    split = next(stage for stage in stages if isinstance(stage, SplitBatches))
    assert isinstance(stages[-1], Lanes)
    return stages[-1].own((split.index, split.count))


def keep_lanes(position: Any, own: range) -> None:
    """Drops the other lanes from `position`."""
    lanes = _lanes_in(position)
    advice = "pass the states of all ranks through merge_states"
    _require(lanes, own, "this rank's saved state lacks", advice)
    lanes[:] = [one for one in lanes if one["lane"] in own]


def joined_positions(positions: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One with the lanes of all, which are at the same step. It changes none of them."""
    first = positions[0]
    if len(positions) == 1:
        return first
    if "lanes" in first:
        return {"lanes": [lane for position in positions for lane in position["lanes"]]}
    return {**first, "input": joined_positions([position["input"] for position in positions])}


def by_lane(saved: _State) -> dict[int, dict[str, Any]]:
    """A feed's state for each lane that `saved` has."""
    body = saving.opened(saved)
    lanes = _lanes_in(body["position"])
    states = {}
    for lane in list(lanes):
        lanes[:] = [lane]
        states[lane["lane"]] = saving.sealed(body)
    return states


def joined(states: Iterable[_State]) -> dict[str, Any]:
    """The feed's state that has the lanes of all of `states`."""
    first, *others = bodies = list(map(saving.opened, states))
    found: dict[int, Any] = {}
    for body in bodies:
        lanes = _lanes_in(body["position"])
        for lane in lanes:
            if found.setdefault(lane["lane"], lane) != lane:
                raise FailedPreconditionError(
                    f"the states are from different steps: two differ in lane {lane['lane']}"
                )
        lanes.clear()
    for body in others:
        _share_what_is_known(first["seeds"], body["seeds"])
        _share_what_is_known(first["data"].get("contents", []), body["data"].get("contents", []))
        if {**body, "position": None} != {**first, "position": None}:
            raise FailedPreconditionError(
                "the states are from different streams. Only the ranks of one stream that "
                "split_batches divides can be merged"
            )
        if body != first:
            raise FailedPreconditionError("the states are from different steps")
    _lanes_in(first["position"]).extend(found[lane] for lane in sorted(found))
    return saving.sealed(first)


def _share_what_is_known(a: list[Any], b: list[Any]) -> None:
    """A rank draws seeds for its own lanes alone, and may have failed to sample a file."""
    for i in range(min(len(a), len(b))):
        a[i], b[i] = a[i] or b[i], b[i] or a[i]


def _lanes_in(position: Any) -> list[Any]:
    """The list inside `position` itself. Only `take` and `skip` lie around divided lanes."""
    with saving.reading():
        while "lanes" not in position and "input" in position:
            position = position["input"]
        return position.get("lanes", [])  # type: ignore[no-any-return]


def _require(lanes: list[Any], needed: range, who_lacks: str, advice: str) -> None:
    if missing := sorted(set(needed) - {one["lane"] for one in lanes}):
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise FailedPreconditionError(f"{who_lacks} lane {missing[0]}{more}; {advice}")
