"""The global generators of `random`, NumPy and PyTorch: seeing that they move, and setting them."""

import ctypes
import pickle
import random
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    Memory = ctypes.Array[ctypes.c_char]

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
    """Each field has an entry for each of the three. Equal `marks` show that one has not moved."""

    marks: tuple[Any, ...]
    saved: tuple[Any, ...]

    def agrees_with(self, other: "States", which: int) -> bool:
        """Their marks may differ all the same, in bytes that mean nothing."""
        own, others = (pickle.dumps(_plain(one.saved[which])) for one in (self, other))
        return own == others

    def restore(self, which: int | None = None) -> None:
        for index, (set_state, state) in enumerate(zip(_SETTERS, self.saved, strict=True)):
            if which in (None, index) and state is not None:
                set_state(state)


class Generators:
    """Asking for their states takes 70 µs, so it first looks at their memory, which takes 1."""

    def __init__(self) -> None:
        self._python: Any = random.random.__self__  # type: ignore[attr-defined]
        self._numpy = np.random.get_state.__self__  # type: ignore[attr-defined]
        self._torch_memory: Memory | None = None
        self._latest = States((), ())
        self._find_memory()

    def now(self) -> States:
        while (marks := self.marks()) != (latest := self._latest).marks:
            self._find_memory()
            torch = torch_generator()
            saved = (
                random.getstate(),
                np.random.get_state(legacy=False),
                torch and torch.get_state(),
            )
            # The next round sees whether they have moved meanwhile.
            self._latest = States(marks, saved) if self.marks() == marks else States((), ())
        return latest

    def marks(self) -> tuple[Any, ...]:
        """It keeps the GIL, unless NumPy is drawing."""
        if self._torch_memory is None and (torch := torch_generator()) is not None:
            self._torch_memory = _memory_of_torch(torch)
        with self._bits.lock:  # which a draw holds while it is without the GIL
            numpy = self._numpy_memory.raw, self._bits_memory.raw
        python = self._python_memory.raw, self._python.gauss_next
        return python, numpy, self._torch_memory and self._torch_memory.raw

    def _find_memory(self) -> None:
        bits = numpy_bits()
        self._python_memory = _memory_of(self._python, random.Random.__mro__[1])
        self._numpy_memory = _memory_of(self._numpy, type(self._numpy))
        self._bits_memory, self._bits = _memory_of(bits, type(bits)), bits


def _plain(state: Any) -> Any:
    return state.tolist() if hasattr(state, "tolist") else state


def _memory_of(owner: Any, kind: type) -> "Memory":
    """The fields that `kind` gives it, without its count of references."""
    start = object.__basicsize__
    memory = (ctypes.c_char * (kind.__basicsize__ - start)).from_address(id(owner) + start)
    vars(memory)["owner"] = owner
    return memory


def _memory_of_torch(generator: Any) -> "Memory":
    """The state starts with the seed, whose place a new generator shows."""
    seed = b"feedline"
    model = type(generator)().manual_seed(int.from_bytes(seed, sys.byteorder))
    start = ctypes.string_at(model._cdata, _TORCH_STATE_BYTES).index(seed)
    return (ctypes.c_char * _TORCH_STATE_BYTES).from_address(generator._cdata + start)
