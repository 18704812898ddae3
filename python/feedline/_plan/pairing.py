"""Keeps the streams of a zip in step."""

from collections.abc import Iterator
from typing import TypeVar

from feedline import _native
from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stages.batches import Batch
from feedline._plan.stages.filters import SkipErrors
from feedline._plan.stages.joins import Zip
from feedline._plan.stages.order import Slice
from feedline._plan.stages.steps import Steps

_Place = TypeVar("_Place", Node, Site)


def pair_zips(root: Site) -> None:
    """Marks the sites whose elements a zip pairs by their places: elements, or rows of batches."""
    for site in tree.descend(root):
        if not isinstance(site.stage, Zip):
            continue
        batches = _equal_batches(site)
        if batches and not batches[0].inputs[0].is_in_step:
            _pair([batch.inputs[0] for batch in batches], can_pair_rows(site))
        elif not batches and not site.is_in_step:
            _pair(site.inputs, can_drop=True)


def can_pair_rows(zipped: _Place) -> bool:
    """Whether its streams are batches of one size, and take their rows at the same pace."""
    paces = {tuple(pace) for pace in _paces(zipped, [])}
    return bool(_equal_batches(zipped)) and len(paces) == 1 and None not in paces.pop()


def _pair(streams: list[Site], can_drop: bool) -> None:
    in_step = [site for one in streams for site in tree.descend(one, _keeps_places)]
    for site in in_step:
        site.is_in_step = True
    if not any(isinstance(site.stage, SkipErrors) for site in in_step):
        return
    if not can_drop:
        raise ValueError(
            "skip_errors inside these batches would mismatch the rows that zip_streams pairs. "
            "Zip the rows, then skip_errors, and then batch"
        )
    pairing = _native.Pairing()
    for site in streams:
        site.pairing = pairing


def _keeps_places(place: Node | Site) -> bool:
    return place.stage.keeps_places


def _equal_batches(zipped: _Place) -> list[_Place]:
    """The batch that each stream comes from, if all have one size; otherwise none."""
    ends = [one for one in tree.descend(zipped, _keeps_places) if not _keeps_places(one)]
    sizes = {one.stage.size if isinstance(one.stage, Batch) else None for one in ends}
    return ends if len(sizes) == 1 and None not in sizes else []


def _paces(place: _Place, pace: list[str | None]) -> Iterator[list[str | None]]:
    """For each batch, the slices that follow it, and None for a stage that runs ahead."""
    stage = place.stage
    if not stage.keeps_places:
        yield pace
        return
    if not isinstance(stage, Steps | Zip):
        pace = [*pace, stage.display_name() if isinstance(stage, Slice) else None]
    for one in place.inputs:
        yield from _paces(one, pace)
