"""A loader's state in named parts, of which each is the same on every rank that has it.

So the parts of all ranks fit in one dict, and any rank finds its own there.
"""

from collections.abc import Mapping
from typing import Any

import feedline as fl
from feedline._loaders import division
from feedline._state import lanes
from feedline.errors import FailedPreconditionError

State = dict[str, Any]

_SHARED = "all_ranks"


class StateParts:
    """The parts of this rank, for one stream.

    Args:
        rank: For a stream that may differ between the ranks in ways that feedline cannot see, such
            as in its list of files. None if it is the same on all.

    Attributes:
        names: Of this rank's parts.
    """

    def __init__(self, stream: fl.Stream, rank: division.Share | None) -> None:
        self._lanes = lanes.own_lanes(stream._node)
        if self._lanes is not None:
            self.names = [f"lane_{lane}" for lane in self._lanes]
        elif shards := division.shard_shares(stream):
            self.names = ["_and_".join(f"shard_{one.number}_of_{one.among}" for one in shards)]
        elif rank and rank.among > 1 and not division.split_share(stream):
            self.names = [f"rank_{rank.number}_of_{rank.among}"]
        else:
            self.names = [_SHARED]

    @property
    def are_shared(self) -> bool:
        """Whether one rank's state serves all."""
        return self.names == [_SHARED]

    def split(self, state: State) -> dict[str, State]:
        if self._lanes is None or state["position"] is None:
            return dict.fromkeys(self.names, state)
        positions = lanes.by_lane(state["position"])
        return {
            name: {**state, "position": positions[lane]}
            for name, lane in zip(self.names, self._lanes, strict=True)
        }

    def join(self, parts: Mapping[str, State]) -> State:
        """This rank's state, out of `parts`, which may also hold those of other ranks."""
        if missing := [name for name in self.names if name not in parts]:
            raise FailedPreconditionError(
                f"the checkpoint has no loader state for {missing[0]}. A stream that is divided "
                "by shard, or not at all, resumes only on the same number of ranks; "
                "split_batches and lanes allow others"
            )
        first, *others = own = [parts[name] for name in self.names]
        if not others:
            return first
        if len({(one["epoch"], one["position"] is None) for one in own}) > 1:
            raise FailedPreconditionError("the lanes in the checkpoint are from different steps")
        if first["position"] is None:
            return first
        return {**first, "position": lanes.joined([one["position"] for one in own])}
