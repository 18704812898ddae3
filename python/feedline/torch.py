"""Streams as PyTorch tensors. Needs the `torch` extra."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import feedline as fl
from feedline._base.arrays import bfloat16, is_bfloat16
from feedline._loader import EpochLoader, Position, map_values, one_ahead

__all__ = ["Loader", "rank_and_size"]

Change = Callable[[torch.Tensor], torch.Tensor]


def rank_and_size() -> tuple[int, int]:
    """This process's rank and the number of ranks, for `shard` and `split_batches`.

    They come from `torch.distributed` once it is set up, else from `RANK` and `WORLD_SIZE`.
    With neither they are `(0, 1)`.
    """
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    rank, size = os.environ.get("RANK"), os.environ.get("WORLD_SIZE")
    if (rank or "0", size or "1") == ("0", "1"):
        return 0, 1
    if not (rank and size and rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
        raise ValueError(f"RANK={rank!r} and WORLD_SIZE={size!r} do not name one of the ranks")
    return int(rank), int(size)


class Loader(EpochLoader):
    """Stands in for a `DataLoader`: a stream's batches as tensors, a new epoch for each `iter`.

    Strings stay on the host as object arrays. A `Ragged` holds tensors and has `to(device)`.

    Args:
        stream: One epoch of batches.
        device: Where the tensors go. On the CPU they share the batch's memory. For a CUDA
            device, the next batch is copied through pinned memory while this one is in use.
        **start_options: For `Stream.start`.
    """

    def __init__(
        self,
        stream: fl.Stream,
        *,
        device: torch.device | str | int | None = None,
        **start_options: Any,
    ) -> None:
        super().__init__(stream, start_options)
        try:
            self._device = torch.device("cpu" if device is None else device)
        except RuntimeError as error:
            raise ValueError(f"device: {error}") from None
        if self._device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {self._device}, but PyTorch finds no CUDA device")

    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        if self._device.type == "cuda":
            return _cuda_batches(feed, self._device)
        return ((_tensors(batch, lambda t: t.to(self._device)), feed.state_dict) for batch in feed)


def _cuda_batches(feed: fl.Feed, device: torch.device) -> Iterator[tuple[Any, Position]]:
    side = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]

    def copy(batch: Any) -> Any:
        # A new thread is on device 0. Leaving the `with` would go back there, and so every rank
        # would make a context on that GPU.
        torch.cuda.set_device(side.device)
        with torch.cuda.stream(side):
            copied = _tensors(batch, lambda t: _pinned(t).to(side.device, non_blocking=True))
        # PyTorch pools pinned buffers, and reuses one only after its copy. Waiting here, off the
        # training thread, keeps that pool to one batch and hands over only finished tensors.
        side.synchronize()
        return copied

    def hand_over(tensor: torch.Tensor) -> torch.Tensor:
        # Without this, a dropped tensor's memory could take a new copy while the step reads it.
        tensor.record_stream(torch.cuda.current_stream(side.device))
        return tensor

    for batch, position in one_ahead(feed, copy):
        yield _tensors(batch, hand_over), position


def _pinned(tensor: torch.Tensor) -> torch.Tensor:
    """Copies with NumPy, since `pin_memory` would start a thread for each core for each batch."""
    pinned = torch.empty_like(tensor, pin_memory=True)
    np.copyto(_to_numpy(pinned), _to_numpy(tensor))
    return pinned


def _tensors(batch: Any, change: Change) -> Any:
    return map_values(lambda value, key: _tensor(value, change), batch)


def _tensor(value: Any, change: Change) -> Any:
    if isinstance(value, fl.Ragged):
        return _TensorRagged(_tensor(value.values, change), _tensor(value.row_splits, change))
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, bytes) or value.dtype == object:
        return value
    return change(_from_numpy(np.asarray(value)))


def _from_numpy(array: NDArray[Any]) -> torch.Tensor:
    """Shares the memory. PyTorch does not know NumPy's bfloat16, so that crosses as integers."""
    if is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    """Shares the memory of a tensor that is on the host."""
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy(force=True).view(bfloat16())
    return tensor.numpy(force=True)


class _TensorRagged(fl.Ragged):
    """A `Ragged` of tensors. Strings stay an object array."""

    def __init__(self, values: Any, row_splits: torch.Tensor) -> None:
        self.values = values
        self.row_splits = row_splits

    def to(self, device: Any, *, non_blocking: bool = False) -> Any:
        """The same rows on another device."""
        return _tensor(self, lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def to_padded(self, value: Any = 0, length: int | None = None) -> Any:
        """As `Ragged.to_padded`, but a tensor on this device. The padding is done on the host."""
        padded = _on_host(self).to_padded(value, length)
        return _tensor(padded, lambda tensor: tensor.to(self.row_splits.device))


def _on_host(value: Any) -> Any:
    if isinstance(value, fl.Ragged):
        return fl.Ragged(_on_host(value.values), _on_host(value.row_splits))
    return _to_numpy(value) if isinstance(value, torch.Tensor) else value
