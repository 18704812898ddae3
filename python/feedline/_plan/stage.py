"""What each kind of stage declares: its arguments, its traits, how it is built and resumed."""

import abc
import enum
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from feedline import _native
from feedline._io.files import Match
from feedline._plan.changes import Change, Freedom
from feedline._plan.traits import Traits

if TYPE_CHECKING:
    from feedline._plan.builder import Builder
    from feedline._plan.site import Site

Arguments = dict[str, Any]  # JSON data

KINDS: dict[str, type["Stage"]] = {}  # those that have been imported


class Role(enum.Enum):
    """What a row of the statistics measures."""

    STAGE = enum.auto()  # orders elements, or works on them as they pass
    READER = enum.auto()  # reads files on the workers, outside any job
    SUPPLIER = enum.auto()  # waits for elements from outside
    STEP = enum.auto()  # work that is put off, and done on the workers
    HIDDEN = enum.auto()  # nothing that users know of


class Built(NamedTuple):
    stage: _native.Stage
    seed: int  # from which the stages downstream derive theirs


class Stage(abc.ABC):
    """A kind of stage is a frozen dataclass of its arguments. Only `kind` and `build` are a must.

    Attributes:
        kind: Its name in saved states, which never changes.
        saved: The attributes that the order depends on. A state has those that differ from their
            defaults (for a property, None), and is refused if they are not the same.
        unnamed: How many of those messages show without their names.
        state_path: The keys that lead from its position to that of its input.
        keeps_places: Whether an element's place in its output follows from the place in its input,
            whatever the values. Then two streams with such a stage can be zipped in step.
        leaves_free: What may change upstream under `strict=False`, if downstream allows it too.
        may_change: Its own arguments that may change, each with the freedom that this takes.
        may_be_added: The freedom that it takes to add the stage, if that is possible.
        may_be_removed: The same to remove it.
        is_gauged: Whether `take_over` needs its progress.
    """

    kind: ClassVar[str]
    saved: ClassVar[tuple[str, ...]] = ()
    unnamed: ClassVar[int] = 0
    role: ClassVar[Role] = Role.STAGE
    state_path: ClassVar[tuple[str, ...]] = ()
    keeps_places: ClassVar[bool] = False
    leaves_free: ClassVar[Freedom] = Freedom.USUAL
    may_change: ClassVar[Mapping[str, Freedom]] = {}
    may_be_added: ClassVar[Freedom | None] = None
    may_be_removed: ClassVar[Freedom | None] = None
    is_gauged: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    # What it is

    def traits(self, *inputs: Traits) -> Traits:
        """Of its output, from those of its inputs."""
        return inputs[0]

    def arguments(self) -> Arguments:
        values = ((name, getattr(self, name)) for name in self.saved)
        return {name: as_json(value) for name, value in values if value != self.default(name)}

    @classmethod
    def default(cls, name: str) -> Any:
        default = getattr(cls, name, NotImplemented)
        return None if isinstance(default, property) else default

    def display_name(self) -> str:
        """For people, in statistics."""
        return describe(self.kind, self.arguments())

    def runs_python(self) -> bool:
        """Whether it has code of the user's."""
        return False

    def reads_data_set(self) -> bool:
        """Whether some of that is a data set's."""
        return False

    def starts_with_call(self) -> bool:
        """Whether a callable comes first in it, which can join one that comes last ahead of it."""
        return False

    def ends_with_call(self) -> bool:
        return False

    def form_of_input(self, own: _native.Form) -> _native.Form:
        """What the objects in its input may be converted to, given the same for its output."""
        return _native.Form.as_given if self.runs_python() else own

    def draws_seed(self, own: Traits) -> bool:
        """Whether it lacks a seed, so that the feed draws one and a state holds it."""
        return False

    def files(self) -> Sequence[Match]:
        """Those of a source, which a state must find unchanged."""
        return ()

    def rows_in_memory(self) -> Sequence[_native.RowSet]:
        """The same for the rows that it has without reading a file or calling the user's code."""
        return ()

    def starting_at(self, epoch: int, is_loader_pass: bool) -> "Stage":
        """As it is in `Stream.from_epoch`."""
        return self

    def as_it_is_now(self) -> "Stage":
        """With the length that a data set has by now, for a loader's next pass."""
        return self

    # How it runs

    @abc.abstractmethod
    def build(self, site: "Site", builder: "Builder", *inputs: Built) -> Built:
        """Makes the core's stage on top of those of the inputs."""

    # How it resumes

    def input_positions(self, position: Any) -> list[Any]:
        """The parts of `position` that are its inputs'. It has None or nothing for the others."""
        for key in self.state_path:
            position = position[key]
        return [position]

    def after(self, old: "Stage") -> "Stage":
        """As it is in a run that began with `old` in its place."""
        return self

    def gives_more_than(self, old: "Stage") -> bool:
        return False

    def take_over(self, position: Any, change: Change) -> None:  # noqa: B027
        """Makes `position` fit, once it or a stage upstream has changed; or forbids the change."""

    def position_around(self, inner: Any, delivered: int | None) -> Any:
        """Its position when it is added after a stage at `inner`."""
        return inner


class ValueStage(Stage):
    """Sees the values of its input. So the position of that is a mark, and a count since."""

    state_path = ("input", "input")
    leaves_free = Freedom.USUAL & ~Freedom.MAPS


def describe(kind: str, arguments: Arguments) -> str:
    """Such as "batch(8, remainder='drop')"."""
    known = KINDS.get(kind, Stage)
    unnamed = known.saved[: known.unnamed]
    parts = [_unquoted(arguments[name]) for name in unnamed if name in arguments]
    parts += [f"{name}={value!r}" for name, value in arguments.items() if name not in unnamed]
    return f"{kind}({', '.join(parts)})" if parts else kind


def _unquoted(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def as_json(value: Any) -> Any:
    """In a form that survives the JSON of languages whose only numbers are doubles."""
    if isinstance(value, tuple | list):
        return list(map(as_json, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


def from_json(value: Any) -> Any:
    """An argument that may change, as a stage has it."""
    if isinstance(value, list):
        return tuple(map(from_json, value))
    return int(value) if isinstance(value, str) and value.isdecimal() else value
