"""How a stream is divided among the ranks."""

from typing import NamedTuple

import feedline as fl
from feedline._plan.batch_nodes import SplitBatches
from feedline._plan.order_nodes import Select


class Share(NamedTuple):
    number: int
    among: int


def split_share(stream: fl.Stream) -> Share | None:
    """The arguments of its `split_batches`, if it has one."""
    splits = [node for node in stream._node.walk() if isinstance(node, SplitBatches)]
    return Share(splits[-1].index, splits[-1].count) if splits else None


def shard_shares(stream: fl.Stream) -> list[Share]:
    """The different arguments of its `shard`s. Those within lanes do not count."""
    if not stream._node.traits.sharded:
        return []
    selects = (node for node in stream._node.walk() if isinstance(node, Select))
    return sorted({Share(node.first, node.step) for node in selects if node.step > 1})


def shares(stream: fl.Stream) -> list[Share]:
    """Empty if every rank would get the whole stream."""
    split = split_share(stream)
    return [split] if split and split.among > 1 else shard_shares(stream)
