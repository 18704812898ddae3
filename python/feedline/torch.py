"""Streams as PyTorch tensors. Needs the `torch` extra."""

import contextlib
import copy
import json
import logging
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

import feedline as fl
from feedline._base.arrays import bfloat16, is_bfloat16
from feedline._loaders import division
from feedline._loaders.batches import Position, is_numbers, map_values, one_ahead
from feedline._loaders.epochs import EpochLoader
from feedline._loaders.state_parts import StateParts
from feedline._run import cluster

__all__ = ["Checkpoint", "Loader", "rank_and_size"]

_LIGHTNING_FIT_LOOPS = ("lightning.pytorch.loops.fit_loop", "pytorch_lightning.loops.fit_loop")


def rank_and_size() -> tuple[int, int]:
    """This process's rank and the number of ranks, for `shard` and `split_batches`.

    They come from `torch.distributed` once it is set up. Until then they come from `RANK` and
    `WORLD_SIZE`, or else from `mpirun`, a step of `srun` or Lightning's launcher. With none of
    these they are `(0, 1)`.
    """
    if group := _process_group():
        found: cluster.Launch | None = cluster.Launch("torch.distributed", *group)
    else:
        found = cluster.launch()
    if found is None:
        return 0, 1
    logging.getLogger("feedline").info(
        "rank %d of %d, by %s", found.rank, found.size, found.launcher
    )
    return found.rank, found.size


def _process_group() -> division.Share | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return division.Share(torch.distributed.get_rank(), torch.distributed.get_world_size())
    return None


class Loader(EpochLoader):
    """Stands in for a `DataLoader`: a stream's batches as tensors, a new epoch for each `iter`.

    Strings stay on the host as object arrays. A `Ragged` holds tensors and has `to(device)`.

    Args:
        stream: One epoch of batches.
        device: Where the tensors go. On the CPU they share the batch's memory. For a CUDA
            device, the next batch is copied through pinned memory while this one is in use.
        replicated: Says that all ranks are meant to get the same batches, which silences the
            warning about that.
        **start_options: For `Stream.start`.
    """

    batch_sampler = None  # Lightning looks at it, for validation

    def __init__(
        self,
        stream: fl.Stream,
        *,
        device: torch.device | str | int | None = None,
        replicated: bool = False,
        **start_options: Any,
    ) -> None:
        super().__init__(stream, start_options)
        self._replicated = bool(replicated)
        self._has_warned = False
        self._copy_stream: torch.cuda.Stream | None = None
        try:
            self._device = torch.device("cpu" if device is None else device)
        except RuntimeError as error:
            raise ValueError(f"device: {error}") from None
        if self._device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {self._device}, but PyTorch finds no CUDA device")

    def state_dict(self) -> dict[str, Any]:
        # Lightning asks every rank for its state, but keeps only that of rank 0.
        return self._state_of_all_ranks() if _is_lightning_saving() else super().state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if isinstance(state, Mapping) and "parts" in state:
            state = self._state_parts().join(state["parts"])
        super().load_state_dict(state)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_copy_stream": None}

    def _state_parts(self) -> StateParts:
        return StateParts(self.dataset, None if self._replicated else _process_group())

    def _state_of_all_ranks(self) -> dict[str, Any]:
        """A state that loads on every rank. All must call this together."""
        state, own, group = super().state_dict(), self._state_parts(), _process_group()
        if own.are_shared or group is None or group.among == 1:
            return state
        gathered: list[Any] = [None] * group.among
        torch.distributed.all_gather_object(gathered, own.split(state))
        return {**state, "parts": {name: part for one in gathered for name, part in one.items()}}

    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        self._warn_if_undivided()
        is_collated = self.dataset._node.traits.collated
        if self._device.type == "cpu" and is_collated:
            return ((batch, feed.state_dict) for batch in feed)
        if self._device.type != "cuda":
            move = _Move(lambda tensor: tensor.to(self._device), not is_collated, self._device)
            return ((move(batch), feed.state_dict) for batch in feed)
        # PyTorch reuses freed GPU memory only on the stream that it was allocated on.
        if self._copy_stream is None:
            self._copy_stream = torch.cuda.Stream(self._device)  # type: ignore[no-untyped-call]
        return _cuda_batches(feed, self._copy_stream, not is_collated)

    def _warn_if_undivided(self) -> None:
        group = _process_group()
        if self._replicated or self._has_warned or group is None or group.among == 1:
            return
        if not division.shares(self.dataset):
            self._has_warned = True
            warnings.warn(
                f"torch.distributed has {group.among} ranks, but this stream is not divided, so "
                "they all get the same rows. End it with split_batches(*rank_and_size()), and "
                "build it once the ranks have started: under Lightning, in train_dataloader(). "
                "If the same rows are meant, pass replicated=True",
                stacklevel=4,
            )


class Checkpoint:
    """Stands for a loader in `torch.distributed.checkpoint.save` and `load`.

    Those flatten dicts, load only the keys that are there already, and keep one rank's copy of each
    key. So this has a string for each lane or shard, under a name that does not depend on the rank.
    """

    _WITNESS = "format"  # all ranks have this key, so it tells whether anything was loaded

    def __init__(self, loader: Loader) -> None:
        if not isinstance(loader, Loader):
            raise TypeError(f"loader must be a feedline.torch.Loader, not {type(loader).__name__}")
        self._loader = loader
        self._handed_out: dict[str, str] = {}

    def state_dict(self) -> dict[str, str]:
        """This rank's parts of the loader's state."""
        parts = self._loader._state_parts().split(self._loader.state_dict())
        contents = {self._WITNESS: {"version": 1}, **parts}
        self._handed_out = {name: json.dumps(part) for name, part in contents.items()}
        return dict(self._handed_out)

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        """Makes the loader go on from `state`, which must have all of this rank's parts."""
        # Under `allow_partial_load`, a key that the checkpoint lacks keeps the very same string.
        loaded = {
            name: text for name, text in state.items() if text is not self._handed_out.get(name)
        }
        texts = loaded if self._WITNESS in loaded else state
        parts = {name: json.loads(text) for name, text in texts.items()}
        self._loader.load_state_dict(self._loader._state_parts().join(parts))


def _is_lightning_saving() -> bool:
    """Lightning has no hook for a loader, and any other caller may be one rank alone."""
    return any(
        frame.f_code.co_name == "on_save_checkpoint"
        and frame.f_globals.get("__name__") in _LIGHTNING_FIT_LOOPS
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


def _cuda_batches(
    feed: fl.Feed, side: torch.cuda.Stream, takes_arrays: bool
) -> Iterator[tuple[Any, Position]]:
    def send(batch: Any) -> Any:
        # A new thread is on device 0. Leaving the `with` would go back there, and so every rank
        # would make a context on that GPU.
        torch.cuda.set_device(side.device)
        with torch.cuda.stream(side):
            copied = _Move(lambda t: _pinned(t).to(side.device, non_blocking=True), takes_arrays)(
                batch
            )
        # PyTorch pools pinned buffers, and reuses one only after its copy. Waiting here, off the
        # training thread, keeps that pool to one batch and hands over only finished tensors.
        side.synchronize()
        return copied

    def hand_over(tensor: torch.Tensor) -> torch.Tensor:
        # Without this, a dropped tensor's memory could take a new copy while the step reads it.
        tensor.record_stream(torch.cuda.current_stream(side.device))
        return tensor

    with contextlib.closing(one_ahead(feed, send)) as batches:
        for batch, position in batches:
            yield _Move(hand_over, takes_arrays, side.device)(batch), position


def _pinned(tensor: torch.Tensor) -> torch.Tensor:
    """Copies with NumPy, since `pin_memory` would start a thread for each core for each batch."""
    if not tensor.is_cpu or tensor.layout != torch.strided:
        return tensor
    pinned = torch.empty_like(tensor, pin_memory=True)
    np.copyto(_to_numpy(pinned), _to_numpy(tensor))
    return pinned


class _Move(NamedTuple):
    """Applies `change` to each tensor of a batch.

    Attributes:
        takes_arrays: Whether NumPy's arrays become tensors first.
        device: For the objects that have a `to` of their own. With None they stay as they are.
    """

    change: Callable[[torch.Tensor], torch.Tensor]
    takes_arrays: bool = True
    device: torch.device | None = None

    def __call__(self, batch: Any) -> Any:
        return map_values(self._moved, batch)

    def _moved(self, value: Any, key: str) -> Any:
        if isinstance(value, torch.Tensor):
            return self.change(value)
        if self.takes_arrays and is_numbers(value):
            return self.change(_from_numpy(np.asarray(value)))
        if self.takes_arrays and isinstance(value, fl.Ragged):
            return _TensorRagged(self(value.values), self(value.row_splits))
        if hasattr(type(value), "to"):
            return value if self.device is None else value.to(self.device)
        held = getattr(value, "__dict__", {})
        if isinstance(value, type) or not any(map(torch.is_tensor, held.values())):
            return value
        moved = copy.copy(value)
        vars(moved).update(self(dict(held)))
        return moved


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
        return _Move(lambda tensor: tensor.to(device, non_blocking=non_blocking))(self)

    def to_padded(self, value: Any = 0, length: int | None = None) -> Any:
        """As `Ragged.to_padded`, but a tensor on this device. The padding is done on the host."""
        padded = _on_host(self).to_padded(value, length)
        return _Move(lambda tensor: tensor.to(self.row_splits.device))(padded)


def _on_host(value: Any) -> Any:
    if isinstance(value, fl.Ragged):
        return fl.Ragged(_on_host(value.values), _on_host(value.row_splits))
    return _to_numpy(value) if isinstance(value, torch.Tensor) else value
