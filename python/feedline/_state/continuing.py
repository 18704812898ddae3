"""The passes of a loader. Each starts its sources an epoch later, but for what goes on.

An endless stream that ends in `take` goes on where the last pass left it, and so does a schedule of
weights. Without the last pass's state, such a `take` passes over what whole passes would have had.
"""

from collections.abc import Iterator
from typing import Any

from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.stages.joins import Zip
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.order import Take, divides
from feedline._plan.stages.reading import Reading
from feedline._plan.stages.steps import Steps
from feedline._run.launch import Launcher, Run
from feedline._state import saving
from feedline._state.fingerprint import Fingerprint


def plan_of_pass(root: Node, number: int, first: int) -> Node:
    """What goes on began with the pass `first`."""
    begun = root.with_stages(lambda stage: stage.starting_at(first, is_loader_pass=True))
    return _moved_on(begun, number, number - first)


def _moved_on(root: Node, number: int, earlier_passes: int) -> Node:
    takes = _takes_that_go_on(root)

    def remake(node: Node, inputs: tuple[Node, ...]) -> Node:
        if isinstance(node.stage, Take) and node in takes:
            return Node(node.stage.in_pass(earlier_passes), *node.inputs)
        return node.remade(node.stage.starting_at(number, is_loader_pass=True), inputs)

    return tree.fold(root, remake, lambda node: () if node in takes else node.inputs)


def carried_over(root: Node) -> set[Node]:
    """The nodes whose positions a pass takes from the one before."""
    if not root.traits.has_state:
        return set()
    takes = _takes_that_go_on(root)
    restarted = tree.descend(root, lambda node: node not in takes)
    schedules = {node for node in restarted if isinstance(node.stage, Mix) and node.stage.later}
    # A read takes names ahead of their use. They are few, and quickly passed over.
    elements = tree.descend(root, lambda node: not isinstance(node.stage, Reading))
    return schedules | takes.intersection(elements)


def next_state(last: Run, number: int, first: int, launcher: Launcher) -> dict[str, Any]:
    """The state at the start of the pass `number`, which follows `last`."""
    plan = _moved_on(last.node, number, number - first)
    carried = carried_over(last.node)
    places = [place for place, node in enumerate(last.node.walk()) if node in carried]
    position, counts = _progress(last, places, launcher)
    run = last._replace(node=plan, position=None)
    start, _ = launcher.probe(run)
    found = list(_side_by_side(last.node, position["input"], start["input"]))
    # Ranks that divide what a take gives have each come to another place in it.
    shards = (node for node in last.node.walk() if divides(node.stage))
    is_divided = any(one in carried for shard in shards for one in shard.walk())
    for place, count in zip(places, counts, strict=True):
        node, old, new = found[place]
        if old is None or new is None:
            continue
        if isinstance(take := node.stage, Take):
            count = take.count if is_divided else count
            ahead = take.still_to_pass_over(old) + count - old["given"]
            new.update(take.in_pass(take.earlier_passes + 1).position(old["input"], 0, ahead))
        else:
            new["draws"] = max(count, old["draws"])
    return saving.sealed({**saving.identity(run, Fingerprint(plan)), "position": start})


def _progress(last: Run, places: list[int], launcher: Launcher) -> tuple[Any, list[int]]:
    """Its position, and how many elements the nodes at `places` had given."""
    assert last.position is not None
    node, position = last.node, last.position["input"]
    while isinstance(node.stage, Steps | Take):
        if _is_endless_take(node):  # the usual case, which needs no replay
            return last.position, [position["given"] + last.position["passed"]]
        node, (position,) = node.inputs[0], node.stage.input_positions(position)
    exact, readings = launcher.probe(last, places)
    return exact, [one.passed for one in readings]


def _side_by_side(node: Node, old: Any, new: Any) -> Iterator[tuple[Node, Any, Any]]:
    """As `node.walk()`, with the node's part of each position; None where it has none."""
    olds, news = (iter(node.stage.input_positions(one) if one else ()) for one in (old, new))
    for one in node.inputs:
        yield from _side_by_side(one, next(olds, None), next(news, None))
    yield node, old, new


def _takes_that_go_on(root: Node) -> set[Node]:
    def goes_below(node: Node) -> bool:
        return _stays_in_step(node) if isinstance(node.stage, Zip) else not _is_endless_take(node)

    return set(filter(_is_endless_take, tree.descend(root, goes_below)))


def _stays_in_step(zipped: Node) -> bool:
    """Whether all its streams would go on, and by as much."""
    found = tree.descend(zipped, lambda node: not _is_endless_take(node))
    ends = [node for node in found if _is_endless_take(node) or not node.inputs]
    return all(map(_is_endless_take, ends)) and len({node.traits.length for node in ends}) == 1


def _is_endless_take(node: Node) -> bool:
    return isinstance(node.stage, Take) and node.inputs[0].traits.endless and node.traits.has_state
