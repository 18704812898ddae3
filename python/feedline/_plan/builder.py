"""Makes the core's stages for a physical tree, and collects what their feed needs."""

import io
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.callables import Call, Link, MeteredLink, Whereabouts, overlap
from feedline._plan.rules import Rules
from feedline._plan.site import Site
from feedline._plan.stage import Built, Role

Seeds = list[int | None]  # one for each stage that lacks a seed; None until it has been drawn


class MeterLabel(NamedTuple):
    name: str
    role: Role
    takes_batches: bool
    fused: bool = False  # it runs in one step with the row above, whose meter gets the time
    whereabouts: Whereabouts | None = None  # of a callable
    twin_of: int | None = None  # the row of another lane that it is added to


class Python(Protocol):
    """Decides where the user's code runs."""

    may_use_processes: bool

    def place(self, call: Call) -> _native.Caller: ...


class Builder:
    """For one feed.

    Attributes:
        labels: One for each of the runtime's meters.
    """

    def __init__(
        self, runtime: _native.Runtime, rules: Rules, seeds: Seeds, python: Python | None
    ) -> None:
        self.runtime = runtime
        self.rules = rules
        self.seeds = seeds
        self.python = python
        self.labels: list[MeterLabel] = []
        self._open_links: list[MeteredLink] = []  # of a call that the next callable is to join
        self._work_ids: dict[bytes | int, int] = {}

    def build(self, site: Site) -> Built:
        """Builds the inputs, then the site's own stage, and then what the passes added to it."""
        first_meter = len(self.labels)
        if site.first_source is not None:
            self.runtime.number_sources_from(site.first_source)
        stage, seed = site.stage.build(site, self, *list(map(self.build, site.inputs)))
        if site.gauge is not None:
            stage = _native.gauge_stage(self.set_up_hidden(), stage, site.gauge)
        for salt in site.element_salts:
            stage = self.salted(stage, salt)
        for salt in site.seed_salts:
            seed = _native.derive_seed(seed, salt)
        stage = self.with_steps(stage, self.added_steps(site))
        if site.pairing is not None:
            stage = _native.paired_stage(self.set_up_hidden(), stage, site.pairing)
        site.meters = range(first_meter, len(self.labels))
        return Built(stage, seed)

    def salted(self, stage: _native.Stage, salt: int) -> _native.Stage:
        return _native.salt_stage(self.set_up_hidden(salt), stage)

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

    def metered(self, link: Link, label: MeterLabel) -> MeteredLink:
        whereabouts = Whereabouts()
        return MeteredLink(
            link, self.add_meter(label._replace(whereabouts=whereabouts)), whereabouts
        )

    def metered_as_stage(self, link: Link, setup: _native.StageSetup) -> MeteredLink:
        """For the stage that was set up last."""
        whereabouts = Whereabouts()
        self.labels[-1] = self.labels[-1]._replace(whereabouts=whereabouts)
        return MeteredLink(link, setup.meter, whereabouts)

    def call_steps(
        self, links: Sequence[MeteredLink], form: _native.Form, stays_open: bool = False
    ) -> list[_native.Step]:
        """Joins `links` to a call that was left open, if they work on what that gives."""
        steps = []
        if self._open_links and not overlap(self._joined([], form).keys, Call(links, form).keys):
            steps.append(self.step_of(self.whole_call([], _native.Form.as_given)))
        self._open_links += links
        return steps if stays_open else [*steps, self.step_of(self.whole_call([], form))]

    def whole_call(self, last: Sequence[MeteredLink], form: _native.Form) -> Call:
        """Ends the open call, if there is one, with the links `last`."""
        call, self._open_links = self._joined(last, form), []
        return call

    def place(self, call: Call) -> _native.Caller:
        assert self.python is not None, "a stage has a call, but does not say that it runs Python"
        return self.python.place(call)

    def step_of(self, call: Call, judges: bool = False) -> _native.Step:
        step = _native.call_step(self.place(call), call.keys, judges)
        return self.described(step, [one.meter for one in call.links], None)

    def _joined(self, last: Sequence[MeteredLink], form: _native.Form) -> Call:
        return Call([*self._open_links, *last], form)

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
            stage = _native.map_stage(self.set_up_hidden(), stage, step)
        return stage

    def seed(self, site: Site, given: int | None) -> int:
        """`given`, or else the site's seed in the saved state, or else a new one."""
        if site.seed_slot is None:
            return given or 0
        seed = self.seeds[site.seed_slot] = check.seed_or_random(self.seeds[site.seed_slot])
        return seed

    def set_up_hidden(self, seed: int = 0) -> _native.StageSetup:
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
