"""How a stream is divided among the ranks."""

import feedline as fl
from feedline._plan.site import Share
from feedline._plan.stages.batches import SplitBatches
from feedline._plan.stages.order import Shard

__all__ = ["Share", "shard_shares", "shares", "split_share"]


def split_share(stream: fl.Stream) -> Share | None:
    """The arguments of its `split_batches`, if it has one."""
    splits = (stage for stage in stream._node.stages() if isinstance(stage, SplitBatches))
    return next((Share(split.index, split.count) for split in splits), None)


def shard_shares(stream: fl.Stream) -> list[Share]:
    """The different arguments of its `shard`s. Those within lanes do not count."""
    if not stream._node.traits.sharded:
        return []
    shards = (stage for stage in stream._node.stages() if isinstance(stage, Shard))
    return sorted({Share(shard.index, shard.count) for shard in shards if shard.count > 1})


def shares(stream: fl.Stream) -> list[Share]:
    """Empty if every rank would get the whole stream."""
    split = split_share(stream)
    return [split] if split and split.among > 1 else shard_shares(stream)
