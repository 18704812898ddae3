"""Turning a position under one plan into the same position under another.

A probe first replays the old plan, to learn how far each source and mix had really come. Up to
there the new plan then follows the old, so that its pools fill as they did. A second probe checks
that it does.
"""

from typing import Any

from feedline._plan.changes import Change, ForbiddenChangeError, Progress
from feedline._plan.stages.order import Take
from feedline._plan.stages.steps import Steps
from feedline._run.launch import Launcher, Run
from feedline._state.comparison import Link, Side
from feedline.errors import FailedPreconditionError


class Replanning:
    """One change of plan.

    Attributes:
        remarks: What users should know beyond the differences themselves.
    """

    def __init__(self, root: Link, old: Run, launcher: Launcher) -> None:
        self.remarks: list[str] = []
        self._root = root
        self._old = old
        self._launcher = launcher
        self._progress: dict[Link, Progress] = {}
        self._delivered: int | None = None

    def converted(self) -> Run:
        new = self._old._replace(node=self._root.plan("new"), seeds=self._new_seeds())
        changed = [link for link in self._root.walk() if link.is_changed()]
        if all(isinstance(link.new, Steps) for link in changed):
            return new
        position, self._progress = self._probe("old", self._old)
        self._delivered = position.get("delivered")
        self._convert(self._root, position["input"], epochs_begun=0)
        new = new._replace(position=position)
        if any(link in self._progress or isinstance(link.old, Take) for link in changed):
            self._require_the_same_past(new)
        return new

    def _new_seeds(self) -> list[int | None]:
        """Added streams have none yet."""
        saved = iter(self._old.seeds)
        return [
            next(saved, None) if link.old else None
            for link, node in self._root.nodes("new").items()
            if node.stage.draws_seed(node.traits)
        ]

    def _require_the_same_past(self, new: Run) -> None:
        other_past = "what a stage still holds would not come out as it did"
        try:
            _, again = self._probe("new", new)
        except FailedPreconditionError as error:
            raise ForbiddenChangeError(f"{other_past} ({error})") from None
        if any(again[link].passed > self._progress[link].passed for link in again):
            raise ForbiddenChangeError(other_past)

    def _probe(self, side: Side, run: Run) -> tuple[Any, dict[Link, Progress]]:
        links = enumerate(self._root.nodes(side))
        gauged = {link: place for place, link in links if link.old and link.old.is_gauged}
        position, readings = self._launcher.probe(run, list(gauged.values()))
        return position, dict(zip(gauged, readings, strict=True))

    def _convert(self, link: Link, position: Any, epochs_begun: int) -> bool:
        """Changes `position` in place. Returns whether the stage may now give more."""
        old, new = link.old, link.new
        if position is None:  # the stage has yet to start, has been left behind, or is not ours
            return any(map(_gives_more, link.walk()))
        progress = self._progress.get(link, Progress())
        epochs_begun = max(epochs_begun, progress.epochs)
        positions = iter(old.input_positions(position) if old else [position])
        grown = [self._convert(one, next(positions, None), epochs_begun) for one in link.inputs]
        if old and new:
            change = Change(old, progress._replace(epochs=epochs_begun), grown, self.remarks)
            new.take_over(position, change)
        elif new:
            _replace(position, new.position_around(dict(position), self._delivered))
        elif isinstance(old, Take):
            if old.still_to_pass_over(position):
                raise ForbiddenChangeError("its take has yet to reach the start of this pass")
            _replace(position, position["input"])
        return any(grown) or _gives_more(link)


def _replace(position: Any, other: Any) -> None:
    position.clear()
    position.update(other)


def _gives_more(link: Link) -> bool:
    if link.new is None:
        return True
    return link.old is not None and link.new.gives_more_than(link.old)
