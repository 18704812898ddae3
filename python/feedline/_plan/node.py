"""A stream is a tree of nodes. Each says what is known of its output, and builds its stage."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from feedline import _native
from feedline._base import arguments as check
from feedline._io.files import Match

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Traits:
    """What is known of a node's output without running it."""

    length: int | None = None
    endless: bool = False
    certain: bool = True  # nothing upstream drops elements by their values
    pooled: int = 0  # elements in the pools upstream
    seeded: bool = False  # so a shuffle's draws are fixed; in a mix, one seed is enough for that
    all_seeded: bool = False  # every source is, so the draws of a random map are fixed
    same_values: bool = True  # each element has the same value at every start
    repeatable: bool = True  # the order is the same at every start
    live: bool = False  # elements come from outside, when they will
    file_names: int | None = None  # in an epoch, if the elements are file names
    sharded: bool = False
    full_batches: int | None = None  # the rows of every element, if that is fixed
    split: bool = False

    def but(self, **changes: Any) -> "Traits":
        return dataclasses.replace(self, **changes)

    def regrouped(self) -> "Traits":
        """After a stage whose number of outputs depends on the values."""
        return self.by_values().but(length=None, certain=False, file_names=None, full_batches=None)

    def by_values(self) -> "Traits":
        """After a stage that lets the values decide what comes next."""
        return self.but(repeatable=self.repeatable and self.same_values)

    def randomised(self) -> "Traits":
        """After a map that draws."""
        return self.but(same_values=self.same_values and self.all_seeded)


class Request(NamedTuple):
    """What the stages downstream ask of a node."""

    tolerant: bool = False  # a skip_errors follows
    share: tuple[int, int] = (0, 1)  # of each batch


class Built(NamedTuple):
    stage: _native.Stage
    seed: int  # from which the stages downstream derive theirs


class Builder:
    """Collects what the stages of one feed need."""

    def __init__(self, runtime: _native.Runtime, saved_seeds: Sequence[int]) -> None:
        self.runtime = runtime
        self.labels: list[str] = []  # one for each meter
        self.functions: list[Callable[..., Any]] = []
        self.drawn_seeds: list[int] = []
        self._saved_seeds = iter(saved_seeds)

    def set_up(self, node: "Node", request: Request, seed: int = 0) -> _native.StageSetup:
        self.labels.append(node.label())
        upstream = node.inputs[0].traits if node.inputs else Traits()
        return self.runtime.set_up(seed, request.tolerant, upstream.endless, upstream.pooled)

    def seed(self, given: int | None) -> int:
        if given is None:
            given = check.seed_or_random(next(self._saved_seeds, None))
            self.drawn_seeds.append(given)
        return given

    def keep(self, function: _Function) -> _Function:
        """Keeps a function alive for the core, which refers to it weakly."""
        self.functions.append(function)
        return function


@dataclass(frozen=True, eq=False, repr=False)
class Node(abc.ABC):
    inputs: tuple["Node", ...]

    @functools.cached_property
    def traits(self) -> Traits:
        return self._traits(*(node.traits for node in self.inputs))

    def _traits(self, *upstream: Traits) -> Traits:
        return upstream[0]

    @abc.abstractmethod
    def label(self) -> str:
        """Names the node in statistics and in saved states.

        A state is refused if the labels differ, so each holds all that the position depends on,
        and must never change.
        """

    @abc.abstractmethod
    def build(self, builder: Builder, request: Request) -> Built: ...

    def files(self) -> Sequence[Match]:
        """The files of a source, which a saved state must find unchanged."""
        return ()

    def from_epoch(self, epoch: int) -> "Node":
        inputs = tuple(node.from_epoch(epoch) for node in self.inputs)
        return dataclasses.replace(self, inputs=inputs)

    def cuts_batches(self) -> bool:
        """Whether it honours `Request.share`, so that other ranks' rows are never worked on."""
        return False

    def walk(self) -> Iterator["Node"]:
        """Every node, inputs first."""
        for node in self.inputs:
            yield from node.walk()
        yield self
