"""Batches as PyTorch's tensors."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from feedline._base import arguments as check
from feedline._base.arrays import bfloat16, is_bfloat16
from feedline._base.ragged import Ragged, padding_for
from feedline._loaders.batches import is_numbers, map_values

# PyTorch cannot index or fill unsigned integers of more than a byte, so they go as these.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


class Move(NamedTuple):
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
            return self.change(from_numpy(np.asarray(value)))
        if self.takes_arrays and isinstance(value, Ragged):
            return TensorRagged(self(value.values), self(value.row_splits), _longest_row(value))
        if hasattr(type(value), "to"):
            return value if self.device is None else value.to(self.device)
        held = getattr(value, "__dict__", {})
        if isinstance(value, type) or not any(map(torch.is_tensor, held.values())):
            return value
        moved = copy.copy(value)
        vars(moved).update(self(dict(held)))
        return moved


def from_numpy(array: NDArray[Any]) -> torch.Tensor:
    """Shares the memory. PyTorch does not know NumPy's bfloat16, so that crosses as integers."""
    if is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    """Shares the memory of a tensor that is on the host."""
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().view(torch.int16).numpy(force=True).view(bfloat16())
    return tensor.numpy(force=True)


class TensorRagged(Ragged):
    """A `Ragged` of tensors. Strings stay an object array."""

    _longest: int | None = None  # as known from the host, so that nobody waits for the device

    def __init__(self, values: Any, row_splits: torch.Tensor, longest: int) -> None:
        self.values, self.row_splits, self._longest = values, row_splits, longest

    def to(self, device: Any, *, non_blocking: bool = False) -> Any:
        """The same rows on another device."""
        return Move(lambda tensor: tensor.to(device, non_blocking=non_blocking))(self)

    def to_padded(self, value: Any = 0, length: int | None = None) -> Any:
        """As `Ragged.to_padded`, but a tensor that is made on this device."""
        values = self.values.to_padded(value) if isinstance(self.values, Ragged) else self.values
        if not isinstance(values, torch.Tensor):
            return Ragged(values, to_numpy(self.row_splits)).to_padded(value, length)
        width = _longest_row(self) if length is None else check.integer("length", length)
        held = padding_for(value, to_numpy(torch.empty(0, dtype=values.dtype)))
        plain = _SIGNED.get(values.dtype, values.dtype)
        padding = values.new_full(
            (1, *values.shape[1:]), from_numpy(held).view(plain).item(), dtype=plain
        )
        columns = torch.arange(width, device=values.device)
        places = self.row_splits[:-1, None] + columns
        places.masked_fill_(columns >= self.lengths[:, None], len(values))
        return torch.cat([values.view(plain), padding])[places].view(values.dtype)


def _longest_row(rows: Ragged) -> int:
    known = rows._longest if isinstance(rows, TensorRagged) else None
    return known if known is not None else int(rows.lengths.max()) if len(rows) else 0
