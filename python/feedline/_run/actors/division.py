"""Which actor makes which part of the output.

Where the output is that of lanes, each team of actors has some of them, and makes its part of every
batch. Otherwise all are one team. The members of a team take the elements in turn.
"""

import itertools
from typing import NamedTuple

from feedline._plan import tree
from feedline._plan.padding import PadValue
from feedline._plan.passes import TODAY, lanes_at_the_end
from feedline._plan.rules import Rules
from feedline._plan.site import Site
from feedline._plan.stages.batches import Batch, Bucket
from feedline._plan.stages.joins import Lanes


class Padding(NamedTuple):
    value: PadValue
    side: str


class Team(NamedTuple):
    lanes: slice  # of this rank's
    size: int


class Division(NamedTuple):
    teams: list[Team]
    padding: Padding | None = None  # with which their parts are joined
    obstacle: str = ""  # why there are lanes, but only one team

    @staticmethod
    def of(root: Site, rules: Rules, actors: int) -> "Division":
        whole = [Team(slice(None), actors)]
        if not any(isinstance(site.stage, Lanes) for site in root.walk()):
            return Division(whole)
        if rules is not TODAY:
            return Division(whole, obstacle="the run began under an earlier release")
        if (lanes := lanes_at_the_end(root)) is None:
            return Division(whole, obstacle="more than take and skip follows the lanes")
        padding, *others = _paddings(lanes)
        if any(other != padding for other in others):
            return Division(whole, obstacle="the lanes pad in different ways")
        count = min(actors, len(lanes.inputs))
        spans = zip(_even_spans(len(lanes.inputs), count), _even_spans(actors, count), strict=True)
        return Division(
            [Team(own, members.stop - members.start) for own, members in spans], padding
        )


def _paddings(lanes: Site) -> list[Padding | None]:
    found: list[Padding | None] = []
    for site in tree.descend(lanes, lambda site: not isinstance(site.stage, Batch | Bucket)):
        if isinstance(stage := site.stage, Batch | Bucket):
            pads = isinstance(stage, Bucket) or stage.dynamic_pad
            found.append(Padding(stage.pad_value, stage.pad_side) if pads else None)
    return found or [None]


def _even_spans(total: int, count: int) -> list[slice]:
    bounds = (total * number // count for number in range(count + 1))
    return list(itertools.starmap(slice, itertools.pairwise(bounds)))
