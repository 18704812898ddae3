"""A pass that saves looking at each line twice."""

import dataclasses

from feedline._plan import tree
from feedline._plan.site import Site
from feedline._plan.stages.joins import Concatenate
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.order import Shuffle, Slice
from feedline._plan.stages.reading import Read
from feedline._plan.stages.steps import ParseJson


def leave_utf8_to_json(root: Site) -> None:
    """`parse_json` refuses what is not UTF-8, so lines that only it sees are read as bytes."""
    for parser in tree.descend(root):
        if not isinstance(parser.stage, ParseJson):
            continue
        for site in tree.descend(parser.inputs[0], _only_orders):
            if isinstance(site.stage, Read):
                site.stage = dataclasses.replace(site.stage, gives_bytes=True)


def _only_orders(site: Site) -> bool:
    return isinstance(site.stage, Shuffle | Slice | Mix | Concatenate)
