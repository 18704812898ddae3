"""The global generators of `random`, NumPy and PyTorch: seeing that they move, and setting them."""

import ctypes
import functools
import pickle
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from feedline import _native
from feedline._run.own_generators import global_generators

_kept: dict[int, Any] = {}  # the bit generators whose memory is looked at

# A seed, three counters, the twister's 624 words, and two normal numbers that are kept for later.
_TORCH_STATE_BYTES = 8 + 3 * 4 + 624 * 4 + 4 + 8 + 16
_SETTERS: tuple[Callable[[Any], Any], ...] = (
    random.setstate,
    np.random.set_state,
    lambda state: torch_generator().set_state(state),
)


def torch_generator() -> Any:
    """None until PyTorch has been imported."""
    return getattr(sys.modules.get("torch"), "default_generator", None)


def numpy_bits() -> Any:
    return np.random.get_bit_generator()  # type: ignore[attr-defined]


class States(NamedTuple):
    """The states of the three at one time.

    Attributes:
        saved: As they give them; None for PyTorch's before its import.
        check: Tells by their memory whether they are still so. Asking them would take 70 µs.
    """

    saved: tuple[Any, ...]
    check: _native.Marks

    @staticmethod
    def now() -> "States":
        torch = torch_generator()
        while True:
            check = _marks(torch)
            saved = (
                random.getstate(),
                np.random.get_state(legacy=False),
                torch and torch.get_state(),
            )
            if check.are_current() or (torch is None and "torch" in sys.modules):
                return States(saved, check)

    def agrees_with(self, other: "States", which: int) -> bool:
        own, others = (pickle.dumps(_plain(one.saved[which])) for one in (self, other))
        return own == others

    def restore(self, which: int | None = None) -> None:
        for index, (set_state, state) in enumerate(zip(_SETTERS, self.saved, strict=True)):
            if which in (None, index) and state is not None:
                set_state(state)


def _plain(state: Any) -> Any:
    return state.tolist() if hasattr(state, "tolist") else state


def _marks(torch: Any) -> _native.Marks:
    python, numpy, bits, _ = global_generators()
    _kept[id(bits)] = bits
    spans = [_fields(python, random.Random.__mro__[1]), _fields(numpy), _fields(bits)]
    if torch is not None:
        spans.append((torch._cdata + _place_of_state(), _TORCH_STATE_BYTES))
    return _native.Marks(spans, python, "gauss_next", None if torch else "torch")


def _fields(owner: Any, kind: type | None = None) -> tuple[int, int]:
    """The address and size of what `kind` gives it, without its count of references."""
    start = object.__basicsize__
    return id(owner) + start, (kind or type(owner)).__basicsize__ - start


@functools.cache
def _place_of_state() -> int:
    """In a generator of PyTorch's. The state starts with the seed, which a new one shows."""
    seed = b"feedline"
    model = sys.modules["torch"].Generator().manual_seed(int.from_bytes(seed, sys.byteorder))
    return ctypes.string_at(model._cdata, _TORCH_STATE_BYTES).index(seed)
