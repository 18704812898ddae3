"""Comparing a plan with the one that saved a state. The kinds of stage say what may differ."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from feedline._plan import tree
from feedline._plan.changes import ForbiddenChangeError, Freedom
from feedline._plan.node import Node
from feedline._plan.stage import KINDS, Arguments, Stage, describe, from_json
from feedline._plan.stages.filters import SkipErrors
from feedline._plan.stages.steps import Steps

Side = Literal["old", "new"]


class Saved(NamedTuple):
    """A stage as a state has it."""

    kind: str
    arguments: Arguments
    inputs: list["Saved"]

    @staticmethod
    def tree(listed: list[dict[str, Any]]) -> "Saved":
        stages: list[Saved] = []
        for one in listed:
            inputs = [stages[index] for index in one["inputs"]]
            stages.append(Saved(one["kind"], dict(one["arguments"]), inputs))
        return stages[-1]

    def is_of(self, stage: Stage) -> bool:
        return self.kind == stage.kind and self.arguments == stage.arguments()

    def __str__(self) -> str:
        return describe(self.kind, self.arguments)


@dataclass(eq=False)
class Link:
    """A stage as it was and as it is. One that was added or removed has None for the other."""

    node: Node  # of the user's plan, at or below this place
    old: Stage | None
    new: Stage | None
    inputs: list["Link"] = field(default_factory=list)

    def walk(self) -> Iterator["Link"]:
        """Every link, inputs first."""
        return tree.walk(self)

    def is_changed(self) -> bool:
        return not (self.old and self.new and self.old.arguments() == self.new.arguments())

    def nodes(self, side: Side) -> dict["Link", Node]:
        """The node of each link that has one on that side, inputs first and the root last.

        What the user's plan shares stays shared, since the draws in a zip depend on that.
        """
        nodes: dict[Link, Node] = {}
        outputs: dict[Link, tuple[Node, ...]] = {}
        made: dict[object, Node] = {}
        for link in self.walk():
            outputs[link] = inputs = tuple(node for one in link.inputs for node in outputs[one])
            if stage := getattr(link, side):
                key = link.node, inputs, stage is link.node.stage or stage.display_name()
                nodes[link] = made.setdefault(key, link.node.remade(stage, inputs))
                outputs[link] = (nodes[link],)
        return nodes

    def plan(self, side: Side) -> Node:
        return next(reversed(self.nodes(side).values()))


class Comparison:
    """Walks both plans from their ends. It raises `ForbiddenChangeError` where they do not fit.

    Attributes:
        differences: What has changed, in words.
    """

    def __init__(self, saved: Saved, node: Node, strict: bool) -> None:
        self._notes: dict[str, None] = {}  # each lane has the same
        self._strict = strict
        self.root = self._link(saved, node, Freedom.ALL)
        self.differences = list(reversed(self._notes))

    def _link(self, saved: Saved, node: Node, freedom: Freedom) -> Link:
        if (old := _as_it_was(saved, node, freedom)) is None:
            return self._added_or_removed(saved, node, freedom)
        link = Link(node, old, new := node.stage.after(old))
        if link.is_changed():
            self._notes[f"{saved} became {describe(new.kind, new.arguments())}"] = None
        freedom &= new.leaves_free
        if len(node.inputs) > 1 and Freedom.AMOUNTS not in freedom:
            freedom &= ~Freedom.EPOCHS
        for was, now in zip(saved.inputs, node.inputs, strict=False):
            link.inputs.append(self._link(was, now, freedom))
        link.inputs += map(_added, node.inputs[len(saved.inputs) :])
        return link

    def _added_or_removed(self, saved: Saved, node: Node, freedom: Freedom) -> Link:
        kind = KINDS.get(saved.kind, Stage)
        may_add, may_remove = (
            _allows(freedom, node.stage.may_be_added),
            _allows(freedom, kind.may_be_removed),
        )
        if may_add and (not may_remove or _comes_ahead(saved, node, freedom)):
            self._notes[f"{_name(node)} was added"] = None
            return Link(node, None, node.stage, [self._link(saved, node.inputs[0], freedom)])
        if isinstance(node.stage, SkipErrors) and node.stage.is_implied and not may_add:
            return self._link(saved, node.inputs[0], freedom)
        if not may_remove:
            raise self._refusal(saved, node)
        self._notes[f"{saved} was removed"] = None
        rest = self._link(saved.inputs[0], node, freedom)
        if issubclass(kind, Steps):  # which leaves no trace in a position
            return rest
        arguments = {name: from_json(value) for name, value in saved.arguments.items()}
        return Link(node, kind(**arguments), None, [rest])

    def _refusal(self, saved: Saved, node: Node) -> ForbiddenChangeError:
        if isinstance(node.stage, SkipErrors):
            return ForbiddenChangeError(
                "skip_errors was added ahead of a pool, a shard or a stage that needs values. Put "
                "it after the last of those, where strict=False allows it"
            )
        if any(saved.is_of(one.stage) for one in _chain(node)):
            difference = f"{_name(node)} was added"
        elif any(one.is_of(node.stage) for one in _chain(saved)):
            difference = f"{saved} was removed"
        else:
            difference = f"its stages have {saved} where this one's have {_name(node)}"
        remark = "" if self._strict else ", which not even strict=False allows there"
        return ForbiddenChangeError(difference + remark)


def _as_it_was(saved: Saved, node: Node, freedom: Freedom) -> Stage | None:
    """The node's stage with the saved arguments, unless some differ that are not free to."""
    stage = node.stage
    if saved.kind != stage.kind or len(saved.inputs) > len(node.inputs):
        return None
    if saved.is_of(stage):
        return stage
    free = {
        name: from_json(saved.arguments.get(name, stage.default(name)))
        for name, needed in stage.may_change.items()
        if needed in freedom
    }
    old: Stage = dataclasses.replace(stage, **free)  # type: ignore[type-var]
    return old if saved.is_of(old) else None


def _allows(freedom: Freedom, needed: Freedom | None) -> bool:
    return needed is not None and needed in freedom


def _comes_ahead(saved: Saved, node: Node, freedom: Freedom) -> bool:
    """Whether `saved` is found if enough stages are taken for added."""
    ahead = tree.descend(node, lambda one: _allows(freedom, one.stage.may_be_added))
    return any(_as_it_was(saved, one, freedom) for one in ahead)


def _chain(member: Any) -> Iterator[Any]:
    return tree.descend(member, lambda one: len(one.inputs) == 1)


def _added(node: Node) -> Link:
    return Link(node, None, node.stage, list(map(_added, node.inputs)))


def _name(node: Node) -> str:
    return describe(node.stage.kind, node.stage.arguments())
