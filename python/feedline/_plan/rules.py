"""What fixes the order and the draws of a run, beyond its recipe and its seeds."""

from collections.abc import Callable
from typing import NamedTuple

from feedline._plan.node import Node
from feedline._plan.site import Site


class Rules(NamedTuple):
    """A run keeps the rules that it began with. `_state/old_versions.py` has the earlier ones.

    Attributes:
        normal_form: Turns a recipe into the one that runs, and that a state is of.
        passes: Each rewrites the physical tree in turn.
        keys_pools: Whether a shuffle visits its slots in a keyed order.
        salts_shares: Whether the ranks' shares of a batch draw apart.
        maps_rows: Whether an image op takes the rows of a batch one by one.
        checks_twins: Whether a zip of the same stream twice refuses to pair other records.
        marks_padding: Whether remainder="pad" refuses rows to which it cannot add "valid".
        seeds_generators: Whether a generator that draws finds the global generators seeded.
    """

    version: int
    normal_form: Callable[[Node], Node]
    passes: tuple[Callable[[Site], None], ...]
    keys_pools: bool = True
    salts_shares: bool = True
    maps_rows: bool = True
    checks_twins: bool = True
    marks_padding: bool = True
    seeds_generators: bool = True
