"""How a stream is divided among the ranks."""

import feedline as fl
from feedline._plan.site import Share
from feedline._plan.stages.batches import SplitBatches
from feedline._plan.stages.order import Shard

__all__ = [
    "Share",
    "check_claims",
    "check_for_model_parts",
    "require_repeatable",
    "shard_shares",
    "shares",
    "split_share",
    "undivided",
]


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


def require_repeatable(stream: fl.Stream) -> None:
    if not (stream._node.traits.repeatable and stream._node.traits.same_values):
        raise ValueError(
            "several processes must hold the same rows, but the stream draws at random without a "
            "seed; give each source the same seed in every process"
        )


def check_claims(replicated: bool, divided: bool) -> None:
    """For the arguments of a loader that have these names."""
    if replicated and divided:
        raise ValueError("replicated=True and divided=True contradict each other")


def check_for_model_parts(stream: fl.Stream, needed: Share, source: str) -> None:
    """Processes that hold parts of one model take on trust that they were given the same rows.

    Args:
        source: The call that gives `needed`.
    """
    if (given := shares(stream)) and given != [needed]:
        raise ValueError(
            f"the stream gives this process share {given[0].number} of {given[0].among}, but it "
            f"needs share {needed.number} of {needed.among}, the same as the processes that hold "
            f"the same rows; divide it with split_batches(*{source})"
        )
    require_repeatable(stream)


def undivided(ranks: int, advice: str) -> ValueError:
    return ValueError(
        f"there are {ranks} ranks, but this stream is not divided, so they would all get the same "
        f"rows. {advice}. If the same rows are meant, pass replicated=True; if your own code gives "
        "each rank other data, pass divided=True"
    )
