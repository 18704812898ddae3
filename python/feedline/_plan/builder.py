"""Collects what the stages of one feed need, while its nodes build them."""

import contextlib
import enum
import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.traits import Traits

_Function = TypeVar("_Function", bound=Callable[..., Any])


_SOURCES_IN_A_LANE = 2**16


class Role(enum.Enum):
    """What a row of the statistics measures."""

    STAGE = enum.auto()  # orders elements, or works on them as they pass
    READER = enum.auto()  # reads files on the workers, outside any job
    SUPPLIER = enum.auto()  # waits for elements from outside
    STEP = enum.auto()  # work that is put off, and done on the workers
    HIDDEN = enum.auto()  # nothing that users know of


class MeterLabel(NamedTuple):
    name: str
    role: Role
    takes_batches: bool
    joined: bool = False  # it runs in one step with the row above, whose meter gets the time
    in_processes: bool = False
    twin_of: int | None = None  # the row of another lane that it is added to


class Processes(Protocol):
    def task(
        self, use: _native.TaskUse, functions: Sequence[Callable[..., Any]], salt: int
    ) -> _native.RemoteTask:
        """Has the worker processes learn `functions`. `salt` sets their global seeds apart."""


class Builder:
    def __init__(
        self,
        runtime: _native.Runtime,
        saved_seeds: Sequence[int | None],
        processes: Processes | None,
    ) -> None:
        self.runtime = runtime
        self.processes = processes  # None if Python code runs on the threads
        self.labels: list[MeterLabel] = []  # one for each of the runtime's meters
        self.functions: list[Callable[..., Any]] = []
        self.drawn_seeds: list[int] = []
        self._saved_seeds = iter(saved_seeds)
        self._work_ids: dict[bytes | int, int] = {}
        self._tolerant = False
        self._draws_seeds = True

    def add_meter(self, label: MeterLabel) -> _native.Meter:
        self.labels.append(label)
        return self.runtime.add_meter()

    def set_up(self, meter: _native.Meter, upstream: Traits, seed: int = 0) -> _native.StageSetup:
        endless = None
        if upstream.endless:
            endless = _native.EndlessInput(upstream.repeating_sources, upstream.pooled)
        return _native.StageSetup(self.runtime, meter, seed, self._tolerant, endless)

    def set_up_hidden(self, seed: int = 0) -> _native.StageSetup:
        """For a stage that has no row in the statistics."""
        return self.set_up(self.add_meter(MeterLabel("", Role.HIDDEN, False)), Traits(), seed)

    def described(
        self, step: _native.Step, meters: Sequence[_native.Meter], work: Any
    ) -> _native.Step:
        """Gives `step` its meters. Steps whose `work` is equal may do each other's."""
        step.describe(meters, self._work_id(work))
        return step

    def with_steps(self, stage: _native.Stage, steps: Sequence[_native.Step]) -> _native.Stage:
        for step in steps:
            stage = _native.map_stage(self.set_up_hidden(), stage, step)
        return stage

    @contextlib.contextmanager
    def in_divided_lane(self, lane: int) -> Iterator[None]:
        """The stages built inside it are the same whichever rank runs the lane."""
        self.runtime.number_sources_from(lane * _SOURCES_IN_A_LANE)
        self._draws_seeds = False
        yield
        self._draws_seeds = True

    def add_to_rows(self, first: range, own: range) -> None:
        """Counts the meters `own` in the rows of `first`, if they stand for the same stages."""
        kinds = [[self.labels[i].name.partition("(")[0] for i in rows] for rows in (first, own)]
        for twin, index in zip(first, own, strict=True) if kinds[0] == kinds[1] else ():
            self.labels[index] = self.labels[index]._replace(twin_of=twin)

    @contextlib.contextmanager
    def tolerating_errors(self) -> Iterator[None]:
        """The stages built inside it hand failures on, to a `skip_errors`."""
        outer, self._tolerant = self._tolerant, True
        yield
        self._tolerant = outer

    def seed(self, given: int | None) -> int:
        """`given`, or else the next seed of the saved state, or else a new one."""
        if given is None and not self._draws_seeds:
            return 0
        if given is None:
            given = check.seed_or_random(next(self._saved_seeds, None))
            self.drawn_seeds.append(given)
        return given

    def keep(self, function: _Function) -> _Function:
        """Keeps a function alive for the core, which refers to it weakly."""
        self.functions.append(function)
        return function

    def _work_id(self, description: Any) -> int:
        """A number that steps share if their descriptions, which may hold arrays, are equal."""
        pickler = pickle.Pickler(text := io.BytesIO())
        pickler.fast = True  # so that it does not matter which equal parts are one object
        try:
            pickler.dump(description)
            key: bytes | int = text.getvalue()
        except (pickle.PicklingError, AttributeError, TypeError):  # such as a local subclass
            key = len(self._work_ids)
        return self._work_ids.setdefault(key, len(self._work_ids))
