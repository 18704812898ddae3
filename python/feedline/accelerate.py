"""Streams under Hugging Face's Accelerate. Needs `torch` and `accelerate`."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import accelerate
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, recursively_apply

import feedline as fl
from feedline._loaders import division
from feedline._loaders.batches import Position, fixed
from feedline._loaders.epochs import require_stream
from feedline._loaders.padding import Padding, only_rows
from feedline._loaders.versions import require_at_least
from feedline.torch import Loader

__all__ = ["prepare"]

require_at_least(accelerate, (1, 10))


def prepare(
    accelerator: Accelerator,
    stream: fl.Stream,
    *,
    replicated: bool = False,
    divided: bool = False,
    **start_options: Any,
) -> "PreparedLoader":
    """What `accelerator.prepare` is for a `DataLoader`.

    The loader gives this rank's share of each batch, on the accelerator's device. A prepared
    scheduler steps once for each global batch, `accumulate` syncs at the last batch,
    `gather_for_metrics` drops the padding of `remainder="pad"`, and `save_state` and `load_state`
    keep the position.

    Args:
        accelerator: The `accelerate.Accelerator`.
        stream: One epoch of global batches, or one that is already divided among the ranks.
        replicated: Gives every rank the whole batches.
        divided: Says that your own code has given each rank other data, so nothing is split.
        **start_options: For `Stream.start`.

    Examples:
        >>> from accelerate import Accelerator
        >>> from feedline.accelerate import prepare
        >>> batches = fl.from_rows(range(4)).batch(2, remainder="drop")
        >>> list(prepare(Accelerator(cpu=True), batches))
        [tensor([0, 1]), tensor([2, 3])]
    """
    loader = PreparedLoader(accelerator, stream, start_options, replicated, divided)
    accelerator.register_for_checkpointing(_AllRanks(loader))
    # Accelerate itself can only cut padding off the end of an epoch's last global batch.
    if getattr(accelerator.gather_for_metrics, "func", None) is not _gather_without_padding:
        accelerator.gather_for_metrics = functools.partial(
            _gather_without_padding, accelerator.gradient_state, accelerator.gather_for_metrics
        )
    _pace_schedulers(accelerator)
    return loader


class PreparedLoader:
    """A loader with the attributes that Accelerate reads from its own.

    Attributes:
        end_of_dataloader: Whether the batch that was handed out last ends the epoch.
        dataset: What `skip_first_batches` reads from.
    """

    # For the `DataLoader` that `skip_first_batches` makes. Without a generator of its own, it would
    # draw from PyTorch's global one.
    batch_size, drop_last, prefetch_factor = None, False, None
    collate_fn = staticmethod(lambda batch: batch)
    generator = torch.Generator()
    remainder = 0  # which tells Accelerate to cut nothing off what it gathers

    def __init__(
        self,
        accelerator: Accelerator,
        stream: fl.Stream,
        start_options: dict[str, Any],
        replicated: bool = False,
        divided: bool = False,
    ) -> None:
        require_stream(stream)
        self._loader = _Peeking(
            stream if replicated or divided else _divided(stream, accelerator),
            device=accelerator.device if accelerator.device_placement else None,
            replicated=replicated,
            divided=divided,
            **start_options,
        )
        self._accelerator, self._padding = accelerator, Padding(stream)
        self._valid: torch.Tensor | None = None  # of the batch that was handed out last
        self._delivered = 0  # in the pass that a saved state would go on with
        self._resumed = 0  # the same for the next pass
        self.end_of_dataloader = False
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
        self.end_of_dataloader = False
        self._accelerator.gradient_state._add_dataloader(self)
        try:
            for batch, is_last in self._batches():
                self._delivered += 1
                if is_last:
                    self.end_of_dataloader, self._delivered = True, 0
                    self._loader._current = None  # so that a state is the next epoch's start
                self._valid = self._padding.valid_rows(batch)
                yield self._handed_out(batch)
        finally:
            self._accelerator.gradient_state._remove_dataloader(self)

    def _batches(self) -> Iterator[tuple[Any, bool]]:
        """Each with whether it is the last."""
        return iter(self._loader)

    def _handed_out(self, batch: Any) -> Any:
        _pace_schedulers(self._accelerator)  # which may be prepared later than the loader
        return batch

    def _batches_passed(self) -> int:
        """How many of those that `skip_first_batches` drops the loaded position has behind it."""
        return self._resumed


class _Peeking(Loader):
    """Gives each batch together with whether it is the last."""

    def _check_division(self) -> None:
        """The accelerator has decided that."""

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
        return itertools.chain(itertools.repeat(None, self._loader._batches_passed()), self._loader)


class _AllRanks:
    """`save_state` asks every rank, and keeps the answer of the first."""

    def __init__(self, loader: PreparedLoader) -> None:
        self._prepared = loader

    def state_dict(self) -> dict[str, Any]:
        state = self._prepared._loader._state_of_all_ranks()
        return {**state, "batches": self._prepared._delivered}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._prepared.load_state_dict(state)


class _BatchesAreGlobal:
    """For a scheduler's `split_batches`, without which it steps once for each rank.

    That is its rule for a `DataLoader`, and the same accelerator may have some of those too.
    """

    def __init__(self, accelerator: Accelerator) -> None:
        self._accelerator = accelerator

    def __bool__(self) -> bool:
        active = self._accelerator.gradient_state.active_dataloader
        if active is None:
            return not self._accelerator._dataloaders
        return isinstance(getattr(active, "dataset", None), _FromEpochStart)


def _pace_schedulers(accelerator: Accelerator) -> None:
    for scheduler in accelerator._schedulers:
        if getattr(scheduler, "split_batches", None) is False:
            scheduler.split_batches = _BatchesAreGlobal(accelerator)


def _gather_without_padding(
    gradient_state: Any,
    gather: Callable[..., Any],
    input_data: Any,
    use_gather_object: bool = False,
) -> Any:
    """Stands in for an accelerator's `gather_for_metrics`, which is `gather`."""
    loader, gathered = gradient_state.active_dataloader, gather(input_data, use_gather_object)
    if not (isinstance(loader, PreparedLoader) and loader._padding.is_possible):
        return gathered
    loader._padding.require_mask(loader._valid)
    masks = gather_object([None if loader._valid is None else loader._valid.tolist()])
    if None in masks or all(keep := [is_valid for mask in masks for is_valid in mask]):
        return gathered
    if isinstance(gathered, list | tuple) and (use_gather_object or not _is_tensors(input_data)):
        return list(itertools.compress(gathered, keep)) if len(gathered) == len(keep) else gathered
    return only_rows(gathered, keep)


def _is_tensors(data: Any) -> bool:
    try:
        recursively_apply(lambda tensor: tensor, data, error_on_other_type=True)
    except TypeError:
        return False
    return True


def _ranks_of_a_model(accelerator: Accelerator) -> int:
    """How many neighbouring ranks hold parts of one model, and so need the same rows."""
    mesh = accelerator._prepare_device_mesh()
    names = () if mesh is None else mesh.mesh_dim_names or ()
    return math.prod(mesh[name].size() for name in ("tp", "cp") if name in names)


def _data_parallel_share(accelerator: Accelerator) -> division.Share:
    together = _ranks_of_a_model(accelerator)
    return division.Share(
        accelerator.process_index // together, accelerator.num_processes // together
    )


def _divided(stream: fl.Stream, accelerator: Accelerator) -> fl.Stream:
    rank, size = share = _data_parallel_share(accelerator)
    given, traits = division.split_share(stream), stream._node.traits
    if given and given != share:
        raise ValueError(
            f"the stream has split_batches{tuple(given)}, but this is rank {rank} of {size}; "
            "leave split_batches out"
        )
    shards = division.shard_shares(stream)
    if size > 1 and shards and share not in shards:
        raise ValueError(
            f"the stream has shard{tuple(shards[0])}, but this is rank {rank} of {size}; "
            "if that does give each rank other rows, pass divided=True to prepare"
        )
    if size < accelerator.num_processes:
        division.check_for_model_parts(stream, share, "rank_and_size(data_parallel_mesh)")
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
