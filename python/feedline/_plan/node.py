"""A stream is a tree of nodes. Each says what is known of its output, and builds its stage."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from feedline import _native
from feedline._io.files import Match, storage_of
from feedline._io.storage import Storage
from feedline._plan.builder import Builder, MeterLabel, Role
from feedline._plan.traits import Traits

# The `state_path` of a stage that needs values. Its input's position is a mark and a count.
EVALUATED = ("input", "input")


class Built(NamedTuple):
    stage: _native.Stage
    seed: int  # from which the stages downstream derive theirs


@dataclass(frozen=True, eq=False, repr=False)
class Node(abc.ABC):
    """Users pickle nodes with their streams, so a new field needs a default."""

    kind: ClassVar[str]  # the function or method that makes the node
    role: ClassVar[Role] = Role.STAGE
    # The keys that lead from the position of the node's stage to that of its input.
    state_path: ClassVar[tuple[str, ...]] = ()

    inputs: tuple["Node", ...]

    @functools.cached_property
    def traits(self) -> Traits:
        return self._traits(*(node.traits for node in self.inputs))

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0]

    def identity(self) -> str:
        """Stands for the node in saved states.

        A state is refused if the identities differ. So each holds all that the position depends
        on, and must never change.
        """
        return self.kind

    def display_name(self) -> str:
        """Names the node for people, in statistics. It may change from release to release."""
        return self.identity()

    @abc.abstractmethod
    def build(self, builder: Builder) -> Built:
        """Builds the inputs, and then this node's stage."""

    def set_up(self, builder: Builder, seed: int = 0) -> _native.StageSetup:
        """What the node's stage is made with. It adds the node's row to the statistics."""
        upstream = self.inputs[0].traits if self.inputs else Traits()
        meter = builder.add_meter(MeterLabel(self.display_name(), self.role, upstream.batched))
        return builder.set_up(meter, upstream, seed)

    @functools.cached_property
    def depth(self) -> int:
        return 1 + max((node.depth for node in self.inputs), default=0)

    def runs_python(self) -> bool:
        """Whether it has code of the user's for worker processes."""
        return False

    def draws_seed(self) -> bool:
        """Whether it asks the builder for a seed, which a state then holds."""
        return False

    def input_positions(self, position: Any) -> list[Any]:
        """The parts of its stage's `position` that are its inputs'; None where one has none."""
        for key in self.state_path:
            position = position[key]
        return [position] if self.inputs else []

    def with_markers(self) -> "Node":
        """A copy that takes markers such as `_SUCCESS` for files, as old states do."""
        return self.with_inputs(lambda node: node.with_markers())

    def files(self) -> Sequence[Match]:
        """The files of a source, which a saved state must find unchanged."""
        return ()

    @functools.cached_property
    def storage_of_names(self) -> Storage | None:
        """Where the URLs lead that this node gives as its elements."""
        sources = (node for node in self.walk() if node.traits.file_names is not None)
        return storage_of(file for node in sources for file in node.files())

    def from_epoch(self, epoch: int) -> "Node":
        return self.with_inputs(lambda node: node.from_epoch(epoch))

    def with_inputs(self, change: Callable[["Node"], "Node"]) -> "Node":
        """A copy whose inputs have been changed, or the node itself if none has."""
        inputs = tuple(map(change, self.inputs))
        return self if inputs == self.inputs else dataclasses.replace(self, inputs=inputs)

    def walk(self) -> Iterator["Node"]:
        """Every node, inputs first."""
        for node in self.inputs:
            yield from node.walk()
        yield self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Drops the cached traits, which may be those of an earlier release."""
        vars(self).update({name: value for name, value in state.items() if name != "traits"})
