"""Copying batches to a device that has streams, such as a GPU, while the step runs."""

import collections
import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

import feedline as fl
from feedline import _native
from feedline._loaders.batches import Position, one_ahead
from feedline._loaders.tensors import Move, to_numpy

_IN_FLIGHT = 2
_FOR_ALL_CONTEXTS = 1  # cudaHostRegisterPortable


class Device:
    """All that the copies need of one. Make it on the training thread, whose device it may mean.

    Attributes:
        side: The stream for the copies. PyTorch reuses a tensor's memory only on its own stream, so
            a loader keeps one.
    """

    def __init__(self, device: torch.device) -> None:
        self.module = getattr(torch, device.type)
        self.side = self.module.Stream(device)
        self.place: torch.device = getattr(self.side, "device", device)

    @staticmethod
    def has_streams(device: torch.device) -> bool:
        return device.type != "cpu" and hasattr(getattr(torch, device.type, None), "Stream")

    def pin(self, start: int, size: int) -> bool:
        """Whether it could lock that memory of the host in place."""
        if self.place.type != "cuda":
            return False
        return not int(self.module.cudart().cudaHostRegister(start, size, _FOR_ALL_CONTEXTS))

    def unpin(self, start: int) -> None:
        self.module.cudart().cudaHostUnregister(start)

    def pinned_like(self, tensor: torch.Tensor) -> torch.Tensor:
        return torch.empty_like(tensor, pin_memory=True)

    def copy(self, pinned: torch.Tensor) -> torch.Tensor:
        """Only starts it, on the current stream."""
        return pinned.to(self.place, non_blocking=True)

    def use_on(self, stream: Any, tensor: torch.Tensor) -> torch.Tensor:
        """Without this, a dropped tensor's memory could take a new copy while the step reads it."""
        tensor.record_stream(stream)
        return tensor


def batches_on(device: Device, feed: fl.Feed, takes_arrays: bool) -> Iterator[tuple[Any, Position]]:
    """The device waits for each copy, and the training thread does not."""
    with (
        contextlib.closing(_Sender(device, feed, takes_arrays)) as sender,
        contextlib.closing(one_ahead(feed, sender.send)) as batches,
    ):
        for (batch, copied), position in batches:
            yield _handed_over(device, batch, copied, takes_arrays), position


def _handed_over(device: Device, batch: Any, copied: Any, takes_arrays: bool) -> Any:
    stream = device.module.current_stream(device.place)
    stream.wait_event(copied)
    return Move(lambda tensor: device.use_on(stream, tensor), takes_arrays, device.place)(batch)


class _Flight(NamedTuple):
    copied: Any  # an event
    sources: list[torch.Tensor]  # whose memory no later batch may get before that


class _Sender:
    """For one pass, and one thread at a time."""

    def __init__(self, device: Device, feed: fl.Feed, takes_arrays: bool) -> None:
        self._device = device
        self._feed = feed
        self._takes_arrays = takes_arrays
        self._blocks = _PinnedBlocks(device)
        self._flights: collections.deque[_Flight] = collections.deque()

    def send(self, batch: Any) -> tuple[Any, Any]:
        """The batch on the device, and the event after which it is there."""
        device, module = self._device, self._device.module
        # A new thread is on device 0. Leaving the `with` would go back there, and so every rank
        # would make a context on that GPU.
        module.set_device(device.place)
        self._land(_IN_FLIGHT - 1)
        self._blocks.unpin_orphans()
        self._flights.append(flight := _Flight(module.Event(), []))
        with module.stream(device.side):
            try:
                sent = Move(lambda tensor: self._copy(tensor, flight), self._takes_arrays)(batch)
            finally:
                flight.copied.record(device.side)
        self._feed._count_outside(sum(one.nbytes for some in self._flights for one in some.sources))
        return sent, flight.copied

    def close(self) -> None:
        self._land(0)
        self._blocks.close()

    def _land(self, left: int) -> None:
        while len(self._flights) > left:
            self._flights[0].copied.synchronize()
            self._flights.popleft()

    def _copy(self, tensor: torch.Tensor, flight: _Flight) -> torch.Tensor:
        if not tensor.is_cpu or tensor.layout != torch.strided:
            return tensor.to(self._device.place)
        if not self._blocks.pin(tensor):
            # With NumPy, since `pin_memory` would start a thread for each core for each batch.
            tensor, pageable = self._device.pinned_like(tensor), tensor
            np.copyto(to_numpy(tensor), to_numpy(pageable))
        flight.sources.append(tensor)
        return self._device.copy(tensor)


class _PinnedBlocks:
    """The core recycles its large blocks. So each is pinned once, and then serves many batches."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._sizes: dict[int, int] = {}  # by start
        self._can_pin = True

    def pin(self, tensor: torch.Tensor) -> bool:
        """Whether it now lies in a pinned block."""
        address = tensor.data_ptr()
        if any(0 <= address - start < size for start, size in self._sizes.items()):
            return True
        if not (self._can_pin and (block := _native.keep_block(address))):
            return False
        start, size = block
        self._can_pin = self._device.pin(start, size)
        if self._can_pin:
            self._sizes[start] = size
        else:
            _native.let_go_of_block(start)
        return self._can_pin

    def unpin_orphans(self) -> None:
        self._unpin(list(filter(_native.is_orphan_block, self._sizes)))

    def close(self) -> None:
        self._unpin(list(self._sizes))

    def _unpin(self, starts: list[int]) -> None:
        for start in starts:
            self._device.unpin(start)
            _native.let_go_of_block(start)
            del self._sizes[start]
