"""The stages that choose and order elements, and never look at them."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.changes import Change, ForbiddenChangeError, Freedom, past_the_end
from feedline._plan.site import Site
from feedline._plan.stage import Built, Stage
from feedline._plan.traits import Traits

_NO_LIMIT = 2**64 - 1


@frozen()
class Shuffle(Stage):
    kind = "shuffle"
    saved = ("size",)
    unnamed = 1
    state_path = ("input",)
    keeps_places = True

    size: int

    def traits(self, *inputs: Traits) -> Traits:
        (before,) = inputs
        return before.but(
            period=None,
            reshuffled=True,
            pooled=before.pooled + self.size,
            repeatable=before.repeatable and before.seeded,
        )

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        seed = _native.derive_seed(seed, self.size)
        setup = builder.set_up(site, seed)
        return Built(_native.shuffle_stage(setup, stage, self.size, builder.rules.keys_pools), seed)

    def take_over(self, position: Any, change: Change) -> None:
        if any(change.grown) and position["drained"]:
            raise past_the_end(f"{self.display_name()} has begun to drain")


class Slice(Stage):
    """Picks elements by their numbers."""

    state_path = ("input",)
    keeps_places = True

    @abc.abstractmethod
    def _bounds(self) -> tuple[int, int, int]:
        """The first element, the step to the next, and how many there are at most."""

    def traits(self, *inputs: Traits) -> Traits:
        (first, step, _), (before,) = self._bounds(), inputs
        return before.but(length=before.length and max(-((first - before.length) // step), 0))

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        return Built(_native.slice_stage(builder.set_up(site), stage, *self._bounds()), seed)


@frozen()
class Take(Slice):
    """Over an endless input, each pass of a loader takes the next `count`."""

    kind = "take"
    saved = ("count", "earlier_passes")
    unnamed = 1
    leaves_free = Freedom.ALL
    may_change: ClassVar[Mapping[str, Freedom]] = {"count": Freedom.AMOUNTS}
    may_be_added = Freedom.LENGTH
    may_be_removed = Freedom.GROUPING

    count: int
    earlier_passes: int = 0

    @property
    def taken_earlier(self) -> int:
        return min(self.earlier_passes * self.count, 2**62)

    def _bounds(self) -> tuple[int, int, int]:
        return self.taken_earlier, 1, self.count

    def traits(self, *inputs: Traits) -> Traits:
        (before,) = inputs
        length = self.count if before.endless else before.length and min(before.length, self.count)
        return before.but(length=length, endless=False, repeating_sources=0)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = super().build(site, builder, *inputs)
        passes = self.earlier_passes
        return Built(stage, _native.derive_seed(seed, passes) if passes else seed)

    def gives_more_than(self, old: Stage) -> bool:
        return isinstance(old, Take) and self.count > old.count

    def take_over(self, position: Any, change: Change) -> None:
        assert isinstance(change.old, Take)
        ahead = change.old.still_to_pass_over(position)
        position.update(self.position(position["input"], position["given"], ahead))

    def position_around(self, inner: Any, delivered: int | None) -> Any:
        if delivered is None:
            raise ForbiddenChangeError("it is too old to say how much a take has already given")
        return self.position(inner, delivered, 0)

    def position(self, inner: Any, given: int, to_pass_over: int) -> dict[str, Any]:
        if to_pass_over > self.taken_earlier:
            raise ForbiddenChangeError("its take has yet to reach the start of this pass")
        given = min(given, self.count)
        into_gap = 0 if given else self.taken_earlier - to_pass_over
        return {"input": inner, "given": given, "into_gap": into_gap}

    def still_to_pass_over(self, position: Any) -> int:
        """Of the elements that earlier passes had."""
        return 0 if position["given"] else self.taken_earlier - int(position.get("into_gap", 0))

    def in_pass(self, earlier_passes: int) -> "Take":
        return dataclasses.replace(self, earlier_passes=earlier_passes)


@frozen()
class Skip(Slice):
    kind = "skip"
    saved = ("count",)
    unnamed = 1
    leaves_free = Freedom.USUAL | Freedom.GROUPING

    count: int

    def _bounds(self) -> tuple[int, int, int]:
        return self.count, 1, _NO_LIMIT


@frozen()
class Shard(Slice):
    kind = "shard"
    saved = ("index", "count")
    unnamed = 2

    index: int
    count: int

    def _bounds(self) -> tuple[int, int, int]:
        return self.index, self.count, _NO_LIMIT

    def traits(self, *inputs: Traits) -> Traits:
        own = super().traits(*inputs)
        if self.count == 1:
            return own
        # It gets the same elements in each epoch only if its turns fall alike.
        if own.period is not None and own.period % self.count == 0:
            own = own.but(period=own.period // self.count)
        else:
            own = own.differs_by_epoch()
        return own.but(file_names=own.file_names and own.file_names // self.count, sharded=True)


def divides(stage: Stage) -> bool:
    """Whether other ranks get other elements of it."""
    return isinstance(stage, Shard) and stage.count > 1


def is_run(stage: Stage) -> bool:
    """Whether it keeps adjacent elements, as `take` and `skip` do."""
    return isinstance(stage, Slice) and not divides(stage)
