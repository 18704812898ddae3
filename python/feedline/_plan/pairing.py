"""Keeps the streams of a zip in step.

A zip pairs the elements of all its streams, and the rows of those that are batches of one size.
"""

import collections
from collections.abc import Iterator
from typing import NamedTuple

from feedline import _native
from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stages.batches import Batch
from feedline._plan.stages.filters import SkipErrors, Unbatch
from feedline._plan.stages.joins import Lanes, Zip
from feedline._plan.stages.order import Slice, Take
from feedline._plan.stages.split import Part
from feedline._plan.stages.steps import Steps


class _End(NamedTuple):
    """The last site of a stream, seen from the zip, that its elements' places go back to."""

    site: Site
    stream: tuple[int, ...]  # which it is in the zip, and in any further ones
    pace: tuple[str | None, ...]  # the slices after it, and None for a stage that runs ahead


def pair_zips(root: Site) -> None:
    for zipped in tree.descend(root):
        if not isinstance(zipped.stage, Zip) or zipped.is_in_step:
            continue
        _pair(zipped.inputs)
        by_size: dict[int | None, list[_End]] = collections.defaultdict(list)
        for end in _ends(zipped, (), ()):
            by_size[end.site.stage.size if isinstance(end.site.stage, Batch) else None].append(end)
        for size, ends in by_size.items():
            are_related = len({end.stream for end in ends}) > 1
            paces = {end.pace for end in ends}
            if size and are_related and len(paces) == 1 and None not in paces.pop():
                _pair([end.site.inputs[0] for end in ends])
            for end in ends:
                _forbid_shifts(end.site, are_related)


def may_drop_pairs(streams: tuple[Node, ...]) -> bool:
    """Whether a `skip_errors` among them can make a zip shorter than its streams."""
    found = (one for stream in streams for one in tree.descend(stream, _goes_by_no_value))
    if not any(isinstance(one.stage, SkipErrors) for one in found):
        return False
    return not all(list(tree.descend(one, _follows_pairing))[-1].traits.endless for one in streams)


def _pair(streams: list[Site]) -> None:
    """Has a `skip_errors` in any of them leave gaps, which all then drop."""
    in_step = [site for one in streams for site in tree.descend(one, _keeps_places)]
    skips = [site for site in in_step if isinstance(site.stage, SkipErrors) and not site.is_in_step]
    for site in in_step:
        site.is_in_step = True
    for site in skips:
        site.skipping = _native.Skipping.leave_gap
    pairing = _native.Pairing()
    for stream in streams if skips else ():
        list(tree.descend(stream, _follows_pairing))[-1].pairing = pairing


def _forbid_shifts(end: Site, is_related: bool) -> None:
    """Below `end`, gaps cannot be left. Even in a stream that seems unrelated, none is implied."""
    for site in tree.descend(end, _goes_by_no_value):
        if site.is_in_step:
            continue
        is_skip = isinstance(site.stage, SkipErrors)
        is_implied = isinstance(site.stage, SkipErrors) and site.stage.is_implied
        if is_skip and (is_related or (is_implied and site.is_tolerant)):
            site.skipping = _native.Skipping.forbid
        site.is_in_step = is_related


def _ends(site: Site, stream: tuple[int, ...], pace: tuple[str | None, ...]) -> Iterator[_End]:
    stage = site.stage
    if not stage.keeps_places:
        yield _End(site, stream, pace)
        return
    if not isinstance(stage, Steps | Zip | Take):
        pace = (*pace, stage.display_name() if isinstance(stage, Slice) else None)
    for index, one in enumerate(site.inputs):
        yield from _ends(one, (*stream, index) if isinstance(stage, Zip) else stream, pace)


def _keeps_places(place: Node | Site) -> bool:
    return place.stage.keeps_places


def _goes_by_no_value(place: Node | Site) -> bool:
    return place.stage.keeps_places or isinstance(place.stage, Batch | Unbatch | Part | Lanes)


def _follows_pairing(place: Node | Site) -> bool:
    """A `take` is to count pairs, and not gaps."""
    return isinstance(place.stage, Steps | Take)
