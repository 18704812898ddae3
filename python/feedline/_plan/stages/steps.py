"""The stages that change each element by itself, and natively."""

import abc
from typing import ClassVar

from feedline import _native
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.changes import Freedom
from feedline._plan.site import Site
from feedline._plan.stage import Built, Role, Stage
from feedline._plan.traits import Traits
from feedline._records.features import SpecItems
from feedline._records.parsing import example_parser, json_parser, sequence_parser


class Steps(Stage):
    """Its work is put off until a value is needed. It has no position of its own."""

    role = Role.STEP
    keeps_places = True
    leaves_free = Freedom.ALL
    may_be_added: ClassVar[Freedom | None] = Freedom.MAPS
    may_be_removed: ClassVar[Freedom | None] = Freedom.MAPS

    @abc.abstractmethod
    def steps(self, site: Site, builder: Builder) -> list[_native.Step]: ...

    def keys_touched(self) -> tuple[str, ...]:
        """The key paths of all that it reads and writes, where "" is the whole element."""
        return ("",)

    def works_by_rows(self) -> bool:
        """Whether it gives the same ahead of a batch as after it, and may fail for a single row."""
        return False

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        stage, seed = inputs[0]
        return Built(builder.with_steps(stage, self.steps(site, builder)), seed)


class OneStep(Steps):
    """Has one step, whose work its fields describe."""

    @abc.abstractmethod
    def step(self, builder: Builder) -> _native.Step: ...

    def steps(self, site: Site, builder: Builder) -> list[_native.Step]:
        meters = [builder.meter(site)]
        return [builder.described(self.step(builder), meters, (self.kind, vars(self)))]


class Parsing(OneStep):
    def works_by_rows(self) -> bool:
        return True


@frozen()
class Parse(Parsing):
    kind = "parse_example"

    specs: SpecItems | None
    key: str = ""

    def step(self, builder: Builder) -> _native.Step:
        parser = None if self.specs is None else example_parser(self.specs)
        return _native.parse_step(parser, self.key)


@frozen()
class ParseJson(Parsing):
    kind = "parse_json"

    specs: SpecItems
    key: str

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_step(json_parser(self.specs), self.key)


@frozen()
class ParseSequence(OneStep):
    kind = "parse_sequence_example"

    context: SpecItems | None
    lists: SpecItems | None

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_sequence_step(sequence_parser(self.context, self.lists))


@frozen()
class SelectKeys(OneStep):
    kind = "select"

    keys: tuple[str, ...]

    def step(self, builder: Builder) -> _native.Step:
        return _native.select_keys_step(self.keys)


@frozen()
class Rename(OneStep):
    kind = "rename"

    moves: tuple[tuple[str, str], ...]

    def step(self, builder: Builder) -> _native.Step:
        return _native.rename_step(self.moves)


@frozen()
class StackKeys(OneStep):
    kind = "stack"

    groups: tuple[tuple[str, tuple[str, ...]], ...]

    def step(self, builder: Builder) -> _native.Step:
        return _native.stack_keys_step(self.groups)


@frozen()
class WithSource(OneStep):
    kind = "with_source"

    key: str

    def step(self, builder: Builder) -> _native.Step:
        return _native.with_source_step(self.key)


@frozen()
class MixUp(OneStep):
    kind = "mix_up"

    key: str
    label: str
    num_classes: int
    mixup: float
    cutmix: float
    smoothing: float
    channels_first: bool

    def traits(self, *inputs: Traits) -> Traits:
        return inputs[0].randomised().but(paired=True, collated=False)

    def step(self, builder: Builder) -> _native.Step:
        options = _native.MixUpOptions(
            self.num_classes, self.mixup, self.cutmix, self.smoothing, self.channels_first
        )
        return _native.mix_up_step(self.key, self.label, options, builder.runtime)
