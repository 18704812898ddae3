"""The stages that replace and drop elements by their values."""

from collections.abc import Callable
from typing import Any

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.callables import Call, Link, Use, name_of
from feedline._plan.changes import Freedom
from feedline._plan.site import Site
from feedline._plan.stage import Built, ValueStage
from feedline._plan.traits import Traits


@frozen()
class Filter(ValueStage):
    kind = "filter"

    predicate: Callable[[Any], Any]

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].by_values()

    def display_name(self) -> str:
        return f"filter({name_of(self.predicate)})"

    def runs_python(self) -> bool:
        return True

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        (stage, seed), setup = inputs[0], builder.set_up(site)
        link = Link(Use.FILTER, self.predicate, _native.derive_seed(site.depth, 0))
        call = Call([builder.metered_as_stage(link, setup)], _native.Form.as_given)
        judged = builder.with_steps(stage, [builder.step_of(call, judges=True)])
        return Built(_native.filter_stage(setup, judged), seed)


@frozen()
class FlatMap(ValueStage):
    kind = "flat_map"

    function: Callable[[Any], Any]

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].regrouped()

    def display_name(self) -> str:
        return f"flat_map({name_of(self.function)})"

    def runs_python(self) -> bool:
        return True

    def starts_with_call(self) -> bool:
        return True

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        (stage, seed), setup = inputs[0], builder.set_up(site)
        link = Link(Use.FLAT_MAP, self.function, _native.derive_seed(site.depth, 0))
        call = builder.whole_call([builder.metered_as_stage(link, setup)], site.form)
        return Built(_native.flat_map_stage(setup, stage, builder.place(call)), seed)


@frozen()
class Unbatch(ValueStage):
    kind = "unbatch"
    saved = ("only",)

    only: str = ""

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].regrouped()

    def form_of_input(self, own: _native.Form) -> _native.Form:
        return _native.Form.arrays

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        return Built(_native.unbatch_stage(builder.set_up(site), stage, self.only), seed)


@frozen()
class SkipErrors(ValueStage):
    """A state leaves the limit out, so a run that hit it may resume with a higher one.

    Attributes:
        is_implied: By one that follows a batch. A run goes without it where it cannot be added.
    """

    kind = "skip_errors"
    keeps_places = True  # in a zip, by leaving gaps
    may_be_added = Freedom.GROUPING

    limit: int | None
    is_implied: bool = False

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].but(length=None, period=None)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        (stage, seed), setup = inputs[0], builder.set_up(site)
        return Built(_native.skip_errors_stage(setup, stage, self.limit, site.skipping), seed)

    def position_around(self, inner: Any, delivered: int | None) -> Any:
        return {"input": {"input": inner, "passed": 0}, "skipped": 0, "counts": []}
