"""Comparing a plan with the one that saved a state, of which only the stages' names are left."""

import ast
import dataclasses
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from feedline._plan.batch_nodes import Batch
from feedline._plan.join_nodes import Lanes, Mix
from feedline._plan.node import EVALUATED, Node
from feedline._plan.order_nodes import Part, Select
from feedline._plan.source_nodes import Reading, Source
from feedline._plan.step_nodes import StepNode
from feedline._plan.value_nodes import SkipErrors
from feedline._run.state import describe_change

_MAP = re.compile(r"map\(.*|random_map|select|rename|with_source|mix_up")
_TAKE = re.compile(r"take\((\d+)\)")
_BATCH = re.compile(r"batch\((\d+), remainder='(\w+)'\)")
_MIX = re.compile(r"mix\(weights=(.*), seed=.*")
_EPOCHS = re.compile(r"\bnum_epochs=(\w+)")


class ForbiddenChangeError(Exception):
    """The plans differ in a way that `strict=False` does not allow."""


@dataclass(eq=False)
class Link:
    """A stage as it was and as it is. One that was added or removed has None for the other."""

    old: Node | None
    new: Node | None
    inputs: list["Link"] = field(default_factory=list)

    def walk(self) -> Iterator["Link"]:
        """Every link, inputs first."""
        for link in self.inputs:
            yield from link.walk()
        yield self

    def is_changed(self) -> bool:
        return (self.old and self.old.identity()) != (self.new and self.new.identity())

    def plan(
        self, side: str, wrap: Callable[["Link", Node], Node] = lambda link, node: node
    ) -> Node | None:
        """The "old" or the "new" tree, with each node passed through `wrap`."""
        node: Node | None = getattr(self, side)
        inputs = tuple(filter(None, (link.plan(side, wrap) for link in self.inputs)))
        if node is None:
            return inputs[0] if inputs else None
        return wrap(self, dataclasses.replace(node, inputs=inputs))


class _Freedom(NamedTuple):
    """What the stages downstream leave free to change."""

    maps: bool = True  # none needs values
    grouping: bool = True  # none will replay this one's output
    steps: bool = True  # each gives the user one element for each of this one's
    amounts: bool = True  # the weights and epochs, unless these are names that are mixed
    names: bool = False  # one reads the files that these name


class Comparison:
    """Walks both plans from their ends.

    Attributes:
        differences: What has changed, in words.
    """

    def __init__(self, node: Node, stages: list[str], seeded_by: list[int]) -> None:
        self.differences: list[str] = []
        self._stages = list(stages)
        self._seeded_by = list(seeded_by)
        self.root = self._link(node, _Freedom())
        if self._stages:
            raise ForbiddenChangeError

    def _link(self, node: Node, freedom: _Freedom) -> Link:
        was, now = self._stages[-1] if self._stages else "", node.identity()
        if was != now and (link := self._added_or_removed(node, was, freedom)):
            return link
        old = node if was == now else _as_it_was(node, was, freedom)
        if old is None and isinstance(node, SkipErrors):
            raise ForbiddenChangeError(
                "skip_errors was added ahead of a pool, a shard or a stage that needs values. Put "
                "it after the last of those, where strict=False allows it"
            )
        if old is None or old.identity() != was:
            raise ForbiddenChangeError
        self._stages.pop()
        if was != now:
            self._note(was, now)
        if isinstance(old, Mix) and isinstance(node, Mix):
            return self._link_mix(old, node, freedom)
        return Link(old, node, self._link_inputs(node.inputs, _upstream_of(node, freedom)))

    def _link_inputs(self, inputs: tuple[Node, ...], freedom: _Freedom) -> list[Link]:
        return [self._link(one, freedom) for one in reversed(inputs)][::-1]

    def _link_mix(self, old: Mix, new: Mix, freedom: _Freedom) -> Link:
        count = len(old.weights)
        first = self._seeded_by.pop() if self._seeded_by else count
        inputs = self._link_inputs(new.inputs[:count], _upstream_of(new, freedom))
        return Link(
            dataclasses.replace(old, seeded_by=first if first < count else None),
            dataclasses.replace(new, seeded_by=first if first < len(new.inputs) else None),
            inputs + list(map(_added, new.inputs[count:])),
        )

    def _added_or_removed(self, node: Node, was: str, freedom: _Freedom) -> Link | None:
        now = node.identity()
        maps, beneath = _maps_from(node)
        lost_take = _TAKE.fullmatch(was) and not _TAKE.fullmatch(beneath)
        lost_map = _MAP.fullmatch(was) and was not in maps
        if (
            (freedom.grouping and isinstance(node, SkipErrors))
            or (freedom.steps and _TAKE.fullmatch(now) and not self._had_take())
            or (freedom.maps and maps and not lost_map and not lost_take)
        ):
            self._note(None, now)
            return Link(None, node, [self._link(node.inputs[0], freedom)])
        if freedom.maps and _MAP.fullmatch(was):
            self._note(self._stages.pop(), None)
            return self._link(node, freedom)
        if freedom.grouping and (take := _TAKE.fullmatch(was)) and not _TAKE.fullmatch(now):
            self._note(self._stages.pop(), None)
            return Link(Select((node,), was, limit=int(take[1])), None, [self._link(node, freedom)])
        return None

    def _had_take(self) -> bool:
        """Whether the next of the saved stages that is no map is a take."""
        others = (one for one in reversed(self._stages) if not _MAP.fullmatch(one))
        return bool(_TAKE.fullmatch(next(others, "")))

    def _note(self, was: str | None, now: str | None) -> None:
        text = f"{was} became {now}" if was and now else describe_change(was, now)
        if text not in self.differences:  # each lane has the same
            self.differences.insert(0, text)


def _maps_from(node: Node) -> tuple[list[str], str]:
    """The identities of the maps that end at `node`, and that of the stage ahead of them."""
    maps = []
    while _MAP.fullmatch(node.identity()):
        maps.append(node.identity())
        node = node.inputs[0]
    return maps, node.identity()


def _added(node: Node) -> Link:
    return Link(None, node, list(map(_added, node.inputs)))


def _upstream_of(node: Node, freedom: _Freedom) -> _Freedom:
    one_for_one = isinstance(node, StepNode | Lanes) or bool(_TAKE.fullmatch(node.identity()))
    skips = isinstance(node, Select) and node.step == 1
    return _Freedom(
        maps=freedom.maps and node.state_path != EVALUATED and not isinstance(node, Reading),
        grouping=freedom.grouping and (one_for_one or skips or isinstance(node, Batch | Part)),
        steps=freedom.steps and one_for_one,
        amounts=freedom.amounts and not (freedom.names and len(node.inputs) > 1),
        names=freedom.names or isinstance(node, Reading),
    )


def _as_it_was(node: Node, was: str, freedom: _Freedom) -> Node | None:
    """`node` with the arguments in `was` that are free to change."""
    if isinstance(node, Select) and node.limit is not None and (found := _TAKE.fullmatch(was)):
        return None if freedom.names else dataclasses.replace(node, name=was, limit=int(found[1]))
    if isinstance(node, Batch) and freedom.grouping and (found := _BATCH.fullmatch(was)):
        return dataclasses.replace(node, size=int(found[1]), remainder=found[2])
    if isinstance(node, Mix) and not freedom.names and (found := _MIX.fullmatch(was)):
        given = ast.literal_eval(found[1])
        schedule = given if isinstance(given, dict) else {0: given}
        (_, first), *later = ((start, tuple(weights)) for start, weights in schedule.items())
        fits = len(first) <= len(node.inputs)
        return dataclasses.replace(node, weights=first, later=tuple(later)) if fits else None
    has_epochs = isinstance(node, Source) and hasattr(node, "num_epochs")
    if has_epochs and freedom.amounts and (found := _EPOCHS.search(was)):
        return dataclasses.replace(node, num_epochs=ast.literal_eval(found[1]))  # type: ignore[call-arg]
    return None
