"""The terms in which a kind of stage says what may change between a save and a resume."""

import enum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from feedline._plan.stage import Stage


class Freedom(enum.Flag):
    """What the stages downstream leave free to change."""

    NONE = 0
    MAPS = enum.auto()  # none needs values
    GROUPING = enum.auto()  # none will replay this one's output
    LENGTH = enum.auto()  # each gives the user one element for each of this one's
    AMOUNTS = enum.auto()  # none reads the files that this one names
    EPOCHS = enum.auto()  # none joins such names with others
    USUAL = MAPS | AMOUNTS | EPOCHS
    ALL = USUAL | GROUPING | LENGTH


class Progress(NamedTuple):
    """How far a stage had really come. Its position may lie behind, since pools replay."""

    passed: int = 0  # rows, files or draws
    epochs: int = 0  # that it had begun


class Change(NamedTuple):
    """What a stage is told when it takes over the position of its former self."""

    old: "Stage"
    progress: Progress  # with the epochs that any stage downstream had begun
    grown: list[bool]  # for each input, whether it may now give more
    remarks: list[str]  # for the stage to add to, and users to read


class ForbiddenChangeError(Exception):
    """The plans differ in a way that `strict=False` does not allow."""


def past_the_end(what_happened: str) -> ForbiddenChangeError:
    return ForbiddenChangeError(
        f"its input had already ended, and {what_happened}, so no more can be added to it"
    )
