"""The nodes that change each element by itself, and natively."""

import abc
import dataclasses
from dataclasses import dataclass

from feedline import _native
from feedline._plan.builder import Builder, Role
from feedline._plan.node import Built, Node
from feedline._plan.traits import Traits
from feedline._records.features import SpecItems
from feedline._records.parsing import example_parser, json_parser, sequence_parser


@dataclass(frozen=True, eq=False, repr=False)
class StepNode(Node):
    """Its steps are put off until a value is needed."""

    role = Role.STEP

    @abc.abstractmethod
    def steps(self, builder: Builder) -> list[_native.Step]: ...

    def keys_touched(self) -> tuple[str, ...]:
        """The key paths of all that it reads and writes, where "" is the whole element."""
        return ("",)

    def build(self, builder: Builder) -> Built:
        stage, seed = self.inputs[0].build(builder)
        return Built(builder.with_steps(stage, self.steps(builder)), seed)


@dataclass(frozen=True, eq=False, repr=False)
class OneToOne(StepNode):
    """Has one step, whose work its fields describe."""

    @abc.abstractmethod
    def step(self, builder: Builder) -> _native.Step: ...

    def steps(self, builder: Builder) -> list[_native.Step]:
        arguments = [getattr(self, field.name) for field in dataclasses.fields(self)[1:]]
        meters = [self.set_up(builder).meter]
        return [builder.described(self.step(builder), meters, (self.kind, arguments))]


@dataclass(frozen=True, eq=False, repr=False)
class Parse(OneToOne):
    kind = "parse_example"

    specs: SpecItems | None
    key: str = ""

    def step(self, builder: Builder) -> _native.Step:
        parser = None if self.specs is None else example_parser(self.specs)
        return _native.parse_step(parser, self.key)


@dataclass(frozen=True, eq=False, repr=False)
class ParseJson(OneToOne):
    kind = "parse_json"

    specs: SpecItems
    key: str

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_step(json_parser(self.specs), self.key)


@dataclass(frozen=True, eq=False, repr=False)
class ParseSequence(OneToOne):
    kind = "parse_sequence_example"

    context: SpecItems | None
    lists: SpecItems | None

    def step(self, builder: Builder) -> _native.Step:
        return _native.parse_sequence_step(sequence_parser(self.context, self.lists))


@dataclass(frozen=True, eq=False, repr=False)
class Pick(OneToOne):
    kind = "select"

    keys: tuple[str, ...]

    def step(self, builder: Builder) -> _native.Step:
        return _native.pick_step(self.keys)


@dataclass(frozen=True, eq=False, repr=False)
class Rename(OneToOne):
    kind = "rename"

    moves: tuple[tuple[str, str], ...]

    def step(self, builder: Builder) -> _native.Step:
        return _native.rename_step(self.moves)


@dataclass(frozen=True, eq=False, repr=False)
class WithSource(OneToOne):
    kind = "with_source"

    key: str

    def step(self, builder: Builder) -> _native.Step:
        return _native.with_source_step(self.key)


@dataclass(frozen=True, eq=False, repr=False)
class MixUp(OneToOne):
    kind = "mix_up"

    key: str
    label: str
    num_classes: int
    mixup: float
    cutmix: float
    smoothing: float
    channels_first: bool

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0].randomised().but(paired=True)

    def step(self, builder: Builder) -> _native.Step:
        options = _native.MixUpOptions(
            self.num_classes, self.mixup, self.cutmix, self.smoothing, self.channels_first
        )
        return _native.mix_up_step(self.key, self.label, options, builder.runtime)
