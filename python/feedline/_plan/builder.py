"""Makes the core's stages for a physical tree, and collects what their feed needs."""

import io
import pickle
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.rules import Rules
from feedline._plan.site import Site
from feedline._plan.stage import Built, Role

if TYPE_CHECKING:
    from feedline._plan.callables import Caller

_Function = TypeVar("_Function", bound=Callable[..., Any])

Seeds = list[int | None]  # one for each stage that lacks a seed; None until it has been drawn


class MeterLabel(NamedTuple):
    name: str
    role: Role
    takes_batches: bool
    joined: bool = False  # it runs in one step with the row above, whose meter gets the time
    in_processes: bool = False
    twin_of: int | None = None  # the row of another lane that it is added to


class Builder:
    """For one feed.

    Attributes:
        python: Where the user's code runs.
        labels: One for each of the runtime's meters.
        functions: What the core refers to weakly.
    """

    def __init__(
        self, runtime: _native.Runtime, rules: Rules, seeds: Seeds, python: "Caller"
    ) -> None:
        self.runtime = runtime
        self.rules = rules
        self.seeds = seeds
        self.python = python
        self.labels: list[MeterLabel] = []
        self.functions: list[Callable[..., Any]] = []
        self._work_ids: dict[bytes | int, int] = {}

    def build(self, site: Site) -> Built:
        """Builds the inputs, then the site's own stage, and then what the passes added to it."""
        first_meter = len(self.labels)
        if site.first_source is not None:
            self.runtime.number_sources_from(site.first_source)
        stage, seed = site.stage.build(site, self, *list(map(self.build, site.inputs)))
        if site.gauge is not None:
            stage = _native.gauge_stage(self._set_up_hidden(), stage, site.gauge)
        for salt in site.element_salts:
            stage = self.salted(stage, salt)
        for salt in site.seed_salts:
            seed = _native.derive_seed(seed, salt)
        stage = self.with_steps(stage, self.added_steps(site))
        if site.pairing is not None:
            stage = _native.paired_stage(self._set_up_hidden(), stage, site.pairing)
        site.meters = range(first_meter, len(self.labels))
        return Built(stage, seed)

    def salted(self, stage: _native.Stage, salt: int) -> _native.Stage:
        return _native.salt_stage(self._set_up_hidden(salt), stage)

    def added_steps(self, site: Site) -> list[_native.Step]:
        return [] if site.later_salt is None else [_native.salt_step(site.later_salt)]

    def set_up(self, site: Site, seed: int = 0) -> _native.StageSetup:
        """What the site's stage is made with. It adds the site's row to the statistics."""
        upstream, endless = site.upstream, None
        if upstream.endless:
            endless = _native.EndlessInput(upstream.repeating_sources, upstream.pooled)
        meter = self.meter(site)
        return _native.StageSetup(
            self.runtime, meter, seed, site.is_tolerant, endless, site.shares_thread
        )

    def meter(self, site: Site) -> _native.Meter:
        label = MeterLabel(site.stage.display_name(), site.stage.role, site.upstream.batched)
        return self.add_meter(label)

    def add_meter(self, label: MeterLabel) -> _native.Meter:
        self.labels.append(label)
        return self.runtime.add_meter()

    def add_to_rows(self, first: range, own: range) -> None:
        """Counts the meters `own` in the rows of `first`, if they stand for the same stages."""
        kinds = [[self.labels[i].name.partition("(")[0] for i in rows] for rows in (first, own)]
        for twin, index in zip(first, own, strict=True) if kinds[0] == kinds[1] else ():
            self.labels[index] = self.labels[index]._replace(twin_of=twin)

    def described(
        self, step: _native.Step, meters: Sequence[_native.Meter], work: Any
    ) -> _native.Step:
        """Gives `step` its meters. Steps whose `work` is equal may do each other's."""
        step.describe(meters, self._work_id(work))
        return step

    def with_steps(self, stage: _native.Stage, steps: Sequence[_native.Step]) -> _native.Stage:
        for step in steps:
            stage = _native.map_stage(self._set_up_hidden(), stage, step)
        return stage

    def seed(self, site: Site, given: int | None) -> int:
        """`given`, or else the site's seed in the saved state, or else a new one."""
        if site.seed_slot is None:
            return given or 0
        seed = self.seeds[site.seed_slot] = check.seed_or_random(self.seeds[site.seed_slot])
        return seed

    def keep(self, function: _Function) -> _Function:
        """Keeps a function alive for the core."""
        self.functions.append(function)
        return function

    def _set_up_hidden(self, seed: int = 0) -> _native.StageSetup:
        """For a stage that has no row in the statistics."""
        meter = self.add_meter(MeterLabel("", Role.HIDDEN, False))
        return _native.StageSetup(self.runtime, meter, seed, False, None, False)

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
