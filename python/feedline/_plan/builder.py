"""Collects what the stages of one feed need, while its nodes build them."""

import contextlib
import enum
import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.traits import Traits

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Role(enum.Enum):
    """What a row of the statistics measures."""

    STAGE = enum.auto()  # orders elements, or works on them as they pass
    READER = enum.auto()  # reads files on the workers, outside any job
    SUPPLIER = enum.auto()  # waits for elements from outside
    STEP = enum.auto()  # work that is put off, and done on the workers


class MeterLabel(NamedTuple):
    name: str
    role: Role
    takes_batches: bool
    joined: bool = False  # it runs in one step with the row above, whose meter gets the time


class Builder:
    def __init__(self, runtime: _native.Runtime, saved_seeds: Sequence[int]) -> None:
        self.runtime = runtime
        self.labels: list[MeterLabel] = []  # one for each of the runtime's meters
        self.functions: list[Callable[..., Any]] = []
        self.drawn_seeds: list[int] = []
        self._saved_seeds = iter(saved_seeds)
        self._work_ids: dict[bytes | int, int] = {}
        self._tolerant = False

    def add_meter(self, label: MeterLabel) -> _native.Meter:
        self.labels.append(label)
        return self.runtime.add_meter()

    def set_up(self, meter: _native.Meter, upstream: Traits, seed: int = 0) -> _native.StageSetup:
        endless = None
        if upstream.endless:
            endless = _native.EndlessInput(upstream.repeating_sources, upstream.pooled)
        return _native.StageSetup(self.runtime, meter, seed, self._tolerant, endless)

    @contextlib.contextmanager
    def tolerating_errors(self) -> Iterator[None]:
        """The stages built inside it hand failures on, to a `skip_errors`."""
        outer, self._tolerant = self._tolerant, True
        yield
        self._tolerant = outer

    def seed(self, given: int | None) -> int:
        """`given`, or else the next seed of the saved state, or else a new one."""
        if given is None:
            given = check.seed_or_random(next(self._saved_seeds, None))
            self.drawn_seeds.append(given)
        return given

    def keep(self, function: _Function) -> _Function:
        """Keeps a function alive for the core, which refers to it weakly."""
        self.functions.append(function)
        return function

    def work_id(self, description: Any) -> int:
        """A number that steps share if their descriptions, which may hold arrays, are equal."""
        pickler = pickle.Pickler(text := io.BytesIO())
        pickler.fast = True  # so that it does not matter which equal parts are one object
        try:
            pickler.dump(description)
            key: bytes | int = text.getvalue()
        except (pickle.PicklingError, AttributeError, TypeError):  # such as a local subclass
            key = len(self._work_ids)
        return self._work_ids.setdefault(key, len(self._work_ids))
