"""Turning a position under one plan into the same position under another.

A probe first replays the old plan, to learn how far each source and mix had really come. Up to
there the new plan then follows the old, so that its pools fill as they did. A second probe checks
that it does.
"""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline import _native
from feedline._plan.builder import Builder
from feedline._plan.join_nodes import Concatenate, Mix, Zip
from feedline._plan.node import Built, Node
from feedline._plan.order_nodes import Select, Shuffle
from feedline._plan.source_nodes import Reading, Source
from feedline._plan.step_nodes import StepNode
from feedline._plan.value_nodes import SkipErrors
from feedline._run.comparison import ForbiddenChangeError, Link
from feedline.errors import FailedPreconditionError

Seeds = list[int | None]
# Replays a plan to a position. It gives that position exactly, and the readings of the gauges.
Replay = Callable[[Node, Seeds, Any], tuple[Any, list[tuple[int, int]]]]

_PAST_THE_END = "its input had already ended, and {}, so no more can be added to it"


class _Progress(NamedTuple):
    passed: int = 0
    epochs: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Gauged(Node):
    """Has a probe note the progress of its input."""

    kind = "gauge"

    number: int

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        return Built(_native.gauge_stage(builder.set_up_hidden(), stage, self.number), seed)


def seeds_for(root: Link, saved: Seeds) -> Seeds:
    """The drawn seeds of the new plan, with None for those of added streams."""
    rest = iter(saved)
    return [
        next(rest, None) if link.old else None
        for link in root.walk()
        if link.new and link.new.draws_seed()
    ]


class Replanning:
    """One change of plan.

    Attributes:
        remarks: What users should know beyond the differences themselves.
    """

    def __init__(self, root: Link, seeds: Seeds, replay: Replay) -> None:
        self.remarks: list[str] = []
        self._root = root
        self._seeds = seeds
        self._replay = replay
        gauged = (link for link in root.walk() if isinstance(link.old, Source | Reading | Mix))
        self._gauges = {link: number for number, link in enumerate(gauged)}
        self._progress: dict[Link, _Progress] = {}
        self._delivered: int | None = None

    def converted(self, position: Any) -> Any:
        changed = [link for link in self._root.walk() if link.is_changed()]
        if all(isinstance(link.new, StepNode) for link in changed):
            return position
        position, self._progress = self._probe("old", self._seeds, position)
        self._delivered = position.get("delivered")
        self._convert(self._root, position["input"], epochs_begun=0)
        if any(link in self._gauges or isinstance(link.old, Select) for link in changed):
            self._require_the_same_past(position)
        return position

    def _require_the_same_past(self, position: Any) -> None:
        other_past = ForbiddenChangeError("what a stage still holds would not come out as it did")
        try:
            _, again = self._probe("new", seeds_for(self._root, self._seeds), position)
        except FailedPreconditionError as error:
            if "does not fit this stream" not in str(error):
                raise
            raise other_past from None
        if any(again[link].passed > self._progress[link].passed for link in again):
            raise other_past

    def _probe(self, side: str, seeds: Seeds, position: Any) -> tuple[Any, dict[Link, _Progress]]:
        def gauge(link: Link, node: Node) -> Node:
            return Gauged((node,), self._gauges[link]) if link in self._gauges else node

        plan = self._root.plan(side, gauge)
        assert plan is not None
        exact, readings = self._replay(plan, seeds, position)
        known = dict(enumerate(readings))
        return exact, {link: _Progress(*known.get(i, ())) for link, i in self._gauges.items()}

    def _convert(self, link: Link, position: Any, epochs_begun: int) -> bool:
        """Changes `position` in place. Returns whether the stage may now give more."""
        old, new = link.old, link.new
        if position is None:  # the stage has yet to start, has been left behind, or is not ours
            return any(map(_lengthens, link.walk()))
        if link in self._gauges:
            epochs_begun = max(epochs_begun, self._progress[link].epochs)
        inputs = old.input_positions(position) if old and link.inputs else [position]
        grown = [
            self._convert(one, inner, epochs_begun)
            for one, inner in zip(link.inputs, [*inputs, *[None] * len(link.inputs)], strict=False)
        ]
        if isinstance(old, Mix) and isinstance(new, Mix):
            _convert_mix(old, new, position, self._progress[link].passed, grown)
        elif old is None:
            _replace(position, self._around(new, dict(position)))
        elif new is None:
            _replace(position, position["input"])
        elif isinstance(new, Select) and new.limit is not None:
            position["given"] = min(position["given"], new.limit)
        elif isinstance(new, Source) and link.is_changed():
            self._convert_epochs(new, position, epochs_begun)
        elif any(grown):
            _require_room_to_grow(new, position, grown)
        return any(grown) or _lengthens(link)

    def _around(self, added: Node | None, inner: Any) -> Any:
        if isinstance(added, SkipErrors):
            return {"input": {"input": inner, "passed": 0}, "skipped": 0, "counts": []}
        if not isinstance(added, Select):
            return inner
        if self._delivered is None:
            raise ForbiddenChangeError("it is too old to say how much a take has already given")
        return {"input": inner, "given": min(self._delivered, added.limit or 0)}

    def _convert_epochs(self, source: Source, position: Any, begun: int) -> None:
        position.pop("end_epoch", None)
        begun = max(begun, position["epoch"] + bool(position["index"]))
        if begun > source.first_epoch + _most_elements(source):
            position["end_epoch"] = begun
            self.remarks.append(
                f"{begun - source.first_epoch} epochs had been begun, and the last is finished"
            )


def _replace(position: Any, other: Any) -> None:
    position.clear()
    position.update(other)


def _most_elements(node: Node | None) -> float:
    """A source's epochs or a `take`'s limit."""
    limit = getattr(node, "num_epochs", getattr(node, "limit", None))
    return math.inf if limit is None else float(limit)


def _lengthens(link: Link) -> bool:
    old, new = link.old, link.new
    if isinstance(old, Mix) and isinstance(new, Mix):
        return any(_newly_drawn(old, new))
    return isinstance(old, Source | Select) and _most_elements(new) > _most_elements(old)


def _newly_drawn(old: Mix, new: Mix) -> Iterator[bool]:
    for i in range(len(new.weights)):
        yield new.is_drawn(i) and (i >= len(old.weights) or not old.phases()[-1][1][i])


def _require_room_to_grow(node: Node, position: Any, grown: list[bool]) -> None:
    if isinstance(node, Shuffle) and position["drained"]:
        raise ForbiddenChangeError(_PAST_THE_END.format(f"{node.identity()} has begun to drain"))
    if isinstance(node, Concatenate) and any(grown[: position["current"]]):
        raise ForbiddenChangeError(_PAST_THE_END.format("concatenate has gone on to the next"))
    if isinstance(node, Zip) and position["ended"]:
        raise ForbiddenChangeError(_PAST_THE_END.format("zip_streams has stopped"))


def _convert_mix(old: Mix, new: Mix, position: Any, draws: int, grown: list[bool]) -> None:
    """`draws` is how many the mix has really made. `position` may lie before that."""
    branches = position["inputs"]
    unused = [i >= len(old.weights) or not old.is_drawn(i) for i in range(len(branches))]
    revived = [i for i, one in enumerate(branches) if one["ended"] and grown[i] and not unused[i]]
    if revived and position["draws"] < draws:
        raise ForbiddenChangeError(_PAST_THE_END.format("a mix has gone on without it"))
    has_stopped = old.stop == "first" and all(one["ended"] for one in branches)
    for i, branch in enumerate(branches):
        if bool(revived) if has_stopped else (unused[i] or i in revived):
            branch["ended"] = 0
    if old.identity() == new.identity():
        return
    earlier = position.get("earlier", [])
    for end, weights in old.phases():
        until = min(end, draws)
        if until > max([position["draws"], *(one["until"] for one in earlier)]):
            earlier.append({"until": until, "weights": list(map(_saved_weight, weights))})
    if earlier:
        position["earlier"] = earlier


def _saved_weight(weight: float) -> dict[str, int]:
    low, high = struct.unpack("<II", struct.pack("<d", abs(weight)))
    return {"high": high, "low": low}
