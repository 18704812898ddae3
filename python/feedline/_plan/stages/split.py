"""One of the parts that `split` divides a stream into."""

import collections

from feedline import _native
from feedline._base.frozen import frozen
from feedline._io.files import Match, below_common_folder
from feedline._plan.builder import Builder
from feedline._plan.changes import Freedom
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Built, Stage
from feedline._plan.traits import Traits


@frozen()
class Part(Stage):
    """The elements whose origins hash to a number from `low` up to `high`."""

    kind = "split"
    saved = ("low", "high", "seed")
    leaves_free = Freedom.USUAL | Freedom.GROUPING

    low: float
    high: float
    seed: int
    longer_names: dict[str, str]  # what `longer_names_in` gave for its input

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].but(length=None, period=None, file_names=None)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        options = _native.SplitOptions(self.seed, self.low, self.high, self.longer_names)
        return Built(_native.split_stage(builder.set_up(site), stage, options), seed)


def longer_names_in(node: Node) -> dict[str, str]:
    """For each file whose base name others have too, its path below their common folder."""
    namesakes: dict[str, list[Match]] = collections.defaultdict(list)
    for file in {file.name: file for stage in node.stages() for file in stage.files()}.values():
        namesakes[file.base_name].append(file)
    return {
        file.name: path
        for files in namesakes.values()
        if len(files) > 1
        for file, path in zip(files, below_common_folder(files), strict=True)
    }
