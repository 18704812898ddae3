"""Streams under Hugging Face's Accelerate. Needs `torch` and `accelerate`."""

import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from accelerate import Accelerator

import feedline as fl
from feedline._loaders import division
from feedline._loaders.batches import Position, fixed
from feedline._loaders.epochs import require_stream
from feedline._plan.node import Node
from feedline._plan.stages.batches import Bucket
from feedline._plan.stages.joins import Concatenate
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.order import Shuffle
from feedline.torch import Loader

__all__ = ["prepare"]


def prepare(accelerator: Accelerator, stream: fl.Stream, **start_options: Any) -> "PreparedLoader":
    """What `accelerator.prepare` is for a `DataLoader`.

    The loader gives this rank's share of each batch, on the accelerator's device. `accumulate`
    syncs at its last batch, `gather_for_metrics` drops the padding of `remainder="pad"`, and
    `save_state` and `load_state` keep its position.

    Args:
        stream: One epoch of global batches, or one that is already divided among the ranks.
        **start_options: For `Stream.start`.
    """
    loader = PreparedLoader(accelerator, stream, start_options)
    accelerator.register_for_checkpointing(_AllRanks(loader))
    return loader


class PreparedLoader:
    """A loader with the attributes that Accelerate reads from its own.

    Attributes:
        end_of_dataloader: Whether the batch that was handed out last ends the epoch.
        remainder: Then, how many rows of all ranks are no padding; otherwise 0.
        dataset: What `skip_first_batches` reads from.
    """

    # For the `DataLoader` that `skip_first_batches` makes. Without a generator of its own, it would
    # draw from PyTorch's global one.
    batch_size, drop_last, prefetch_factor = None, False, None
    collate_fn = staticmethod(lambda batch: batch)
    generator = torch.Generator()

    def __init__(
        self,
        accelerator: Accelerator,
        stream: fl.Stream,
        start_options: dict[str, Any],
        finish: Callable[[Any], Any] = lambda batch: batch,
    ) -> None:
        device = accelerator.device if accelerator.device_placement else None
        self._loader = _Peeking(_divided(stream, accelerator), device=device, **start_options)
        _warn_of_early_padding(stream)
        self._accelerator, self._finish = accelerator, finish
        self._delivered = 0  # in the pass that a saved state would go on with
        self._resumed = 0  # the same for the next pass
        self.end_of_dataloader, self.remainder = False, 0
        self.dataset = _FromEpochStart(self)

    def __len__(self) -> int:
        return len(self._loader)

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the next pass. A position that was loaded for it is kept."""
        self._loader.set_epoch(epoch)
        if not self._loader._next.is_inside_a_pass():
            self._resumed = 0

    def state_dict(self) -> dict[str, Any]:
        """As for `feedline.torch.Loader`. After an epoch's last batch, the next epoch's start."""
        return {**self._loader.state_dict(), "batches": self._delivered}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._loader.load_state_dict(state)
        self._delivered = self._resumed = state.get("batches", 0) if state["position"] else 0

    def stats(self) -> fl.FeedStats:
        """Those of the current pass, or else of the last."""
        return self._loader.stats()

    def __iter__(self) -> Iterator[Any]:
        self._delivered, self._resumed = self._resumed, 0
        self.end_of_dataloader, self.remainder = False, 0
        self._accelerator.gradient_state._add_dataloader(self)
        try:
            for batch, is_last in self._loader:
                self._delivered += 1
                if is_last:
                    self._end_epoch(batch)
                yield self._finish(batch)
        finally:
            self._accelerator.gradient_state._remove_dataloader(self)

    def _end_epoch(self, batch: Any) -> None:
        self.end_of_dataloader, self._delivered = True, 0
        self._loader._current = None  # so that a state is that of the next epoch's start
        valid = batch.get("valid") if isinstance(batch, Mapping) else None
        if not isinstance(valid, torch.Tensor) or valid.dtype != torch.bool or valid.ndim != 1:
            return
        if not division.shard_shares(self._loader.dataset):  # whose ranks may end at other steps
            valid = self._accelerator.gather(valid.to(self._accelerator.device, torch.uint8))
            self.remainder = int(valid.sum())
            if valid[: self.remainder].all():
                return
        self.remainder = 0
        if not valid.all():
            warnings.warn(
                "gather_for_metrics can drop padding only at the end of the global batch, and this "
                "stream has it on several ranks; mask with batch['valid']",
                stacklevel=3,
            )


class _Peeking(Loader):
    """Gives each batch together with whether it is the last."""

    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        batches = ((batch, fixed(position)) for batch, position in super()._batches(feed))
        coming = next(batches, None)
        while coming is not None:
            batch, position = coming
            try:
                coming = next(batches, None)
            except Exception:
                yield (batch, False), position  # an error keeps its place
                raise
            yield (batch, coming is None), position


class _FromEpochStart(torch.utils.data.IterableDataset[Any]):
    """An epoch for `skip_first_batches`, with None for each batch that a loaded state passed."""

    def __init__(self, loader: PreparedLoader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain(itertools.repeat(None, self._loader._resumed), self._loader)


class _AllRanks:
    """`save_state` asks every rank, and keeps the answer of the first."""

    def __init__(self, loader: PreparedLoader) -> None:
        self._prepared = loader

    def state_dict(self) -> dict[str, Any]:
        state = self._prepared._loader._state_of_all_ranks()
        return {**state, "batches": self._prepared._delivered}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._prepared.load_state_dict(state)


def _divided(stream: fl.Stream, accelerator: Accelerator) -> fl.Stream:
    require_stream(stream)
    rank, size, traits = accelerator.process_index, accelerator.num_processes, stream._node.traits
    given = division.split_share(stream)
    layout = getattr(accelerator, "parallelism_config", None)
    if layout is not None and layout.non_data_parallel_size > 1:
        if given or traits.sharded:
            return stream
        raise ValueError(
            "some ranks hold parts of one model and need the same rows: end the stream with "
            "split_batches(index, count) for the data-parallel ranks"
        )
    if given and given != (rank, size):
        raise ValueError(
            f"the stream has split_batches{tuple(given)}, but this is rank {rank} of {size}; "
            "leave split_batches out"
        )
    # One rank splits batches of one size too, so that its states load on several. It has never
    # split those of several sizes, and its saved states must go on loading.
    if given or traits.sharded or (size == 1 and traits.full_batches is None):
        return stream
    try:
        return stream.split_batches(rank, size)
    except ValueError:
        if size > 1:
            raise
    return stream


def _warn_of_early_padding(stream: fl.Stream) -> None:
    def pads(node: Node) -> bool:
        return any(getattr(one, "remainder", "") == "pad" for one in node.stages())

    for node in stream._node.walk():
        if isinstance(node.stage, Bucket | Concatenate | Mix | Shuffle) and pads(node):
            return warnings.warn(
                f"after {node.stage.kind}, batches ahead of the last may have rows of padding, "
                "which gather_for_metrics and Trainer count as data; use remainder='pad' only in a "
                "last batch(), or mask with batch['valid']",
                stacklevel=4,
            )
