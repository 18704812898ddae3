"""The physical tree: the recipe as one feed runs it. The passes write it, and the builder reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from feedline import _native
from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.stage import Stage
from feedline._plan.traits import Traits


class Share(NamedTuple):
    number: int
    among: int


@dataclass(eq=False)
class Site:
    """One place of a stage. A node that occurs twice in the recipe has two.

    Attributes:
        depth: Sets the global seeds of its callables apart from those of an element's others.
        seed_slot: Where a state holds the seed that is drawn for it.
        gauge: Its number in a probe that notes its progress.
        share: This rank's part of a batch's rows, or of the lanes.
        lanes_passed_over: Those at the start of its share that another machine runs.
        shards: How many will divide the rows of a source.
        late: The steps ahead of it that wait until an element has its batch.
        is_tolerant: A `skip_errors` follows, so it hands failures on.
        gives_names: A `read` follows.
        is_in_step: A zip pairs its elements with others by their places.
        shares_thread: If it needs values, it starts no thread to order them.
        first_source: The sources at and below it are numbered from this on.
        has_fixed_draws: Its elements draw as under the seed 0, though it has none.
        own_salt: For a stage that draws by a seed of its own.
        seed_salts: For the seed that it hands on, and so for the pools and mixes downstream.
        element_salts: For all draws of its elements, those of pending steps included.
        later_salt: For the draws of later steps alone.
        skipping: What a `skip_errors` does with a bad element.
        pairing: Where it drops the elements whose partners in a zip were skipped.
        form: What its callable's results are converted to, for the stages that follow.
        leaves_call_open: Its last callable runs in one call with the next stage's first.
        meters: The rows of the statistics that it and its inputs have added.
    """

    node: Node
    stage: Stage
    inputs: list["Site"]
    depth: int
    seed_slot: int | None = None
    gauge: int | None = None
    share: Share = Share(0, 1)  # noqa: RUF009
    lanes_passed_over: int = 0
    shards: int = 1
    late: list["Site"] = field(default_factory=list)
    is_tolerant: bool = False
    gives_names: bool = False
    is_in_step: bool = False
    shares_thread: bool = False
    first_source: int | None = None
    has_fixed_draws: bool = False
    own_salt: int = 0
    seed_salts: list[int] = field(default_factory=list)
    element_salts: list[int] = field(default_factory=list)
    later_salt: int | None = None
    skipping: _native.Skipping = _native.Skipping.drop
    pairing: _native.Pairing | None = None
    form: _native.Form = _native.Form.natural
    leaves_call_open: bool = False
    meters: range = range(0)

    @staticmethod
    def of(node: Node) -> "Site":
        return Site(node, node.stage, list(map(Site.of, node.inputs)), node.depth)

    @property
    def upstream(self) -> Traits:
        """Of its first input, as the user wrote it."""
        return self.node.inputs[0].traits if self.node.inputs else Traits()

    def walk(self) -> Iterator["Site"]:
        """Every site, inputs first."""
        return tree.walk(self)

    def give_way(self) -> None:
        """Leaves the tree, where its input takes its place."""
        vars(self).update(vars(self.inputs[0]))
