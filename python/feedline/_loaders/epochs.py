"""What the PyTorch and JAX loaders share: passes, and saved positions."""

import contextlib
import copy
import functools
import inspect
import numbers
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ParamSpec

import feedline as fl
from feedline._base.idioms import refuse_foreign_arguments
from feedline._base.log import log_warning
from feedline._loaders.batches import Position, fixed
from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.passes import TODAY
from feedline._plan.rules import Rules
from feedline._plan.stages.mix import Mix
from feedline._plan.stages.order import Skip, Take
from feedline._run.launch import Launcher, Options
from feedline._run.processes import WorkerPool
from feedline._state import continuing, saving
from feedline.errors import FailedPreconditionError

_STATE_VERSION = 3
_Arguments = ParamSpec("_Arguments")


@dataclass
class _Place:
    """Where a pass starts, or how far it has come.

    Attributes:
        goes_on: The position is still that of the pass before.
        first_pass: The first that followed today's rules, from which what goes on is counted.
        is_loaded: The position comes from a saved state, and not from this loader's own feed.
    """

    epoch: int
    position: Position = lambda: None
    goes_on: bool = False
    rules: Rules = TODAY
    first_pass: int = 0
    is_loaded: bool = False

    @staticmethod
    def of(state: Mapping[str, Any]) -> "_Place":
        _check_state(state)
        with saving.reading():
            rules = saving.rules_of(1 if state["version"] == 1 else state["rules"])
        position = copy.deepcopy(state["position"])
        goes_on, first_pass = bool(state.get("goes_on")), state.get("first_pass", 0)
        return _Place(state["epoch"], lambda: position, goes_on, rules, first_pass, is_loaded=True)

    def state(self) -> dict[str, Any]:
        position = copy.deepcopy(self.position())
        return {
            "version": _STATE_VERSION,
            "rules": self.rules.version,
            "epoch": self.epoch,
            "position": position,
            "goes_on": self.goes_on,
            "first_pass": self.first_pass,
        }

    def is_inside_a_pass(self) -> bool:
        return not self.goes_on and self.position() is not None

    def at(self, epoch: int) -> "_Place":
        """The start of any pass, knowing nothing of the one before."""
        is_upgraded = self.rules is not TODAY
        return _Place(epoch, first_pass=epoch if is_upgraded else min(self.first_pass, epoch))

    def __reduce__(self) -> Any:
        return _Place.of, (self.state(),)


class EpochLoader(ABC):
    """Runs a stream once for each `iter`, an epoch later each time.

    An endless stream that ends in `take` goes on where the last pass ended, as does a schedule.

    Attributes:
        dataset: The stream.
    """

    def __init__(self, stream: fl.Stream, start_options: dict[str, Any]) -> None:
        require_stream(stream)
        if "state" in start_options:
            raise TypeError("a loader takes its state through load_state_dict")
        inspect.signature(stream.start).bind(**start_options)
        self._leak = _leak_in_later_passes(stream._node)
        if self._leak:
            log_warning(f"this loader will refuse a second pass: {self._leak}")
        self.dataset = stream
        self._start_options = start_options
        self._goes_on = bool(continuing.carried_over(stream._node))
        self._workers: WorkerPool | None = None  # keeps its imports for the next pass
        self._next = _Place(0)  # where the next pass starts
        self._current: _Place | None = None  # how far an unfinished pass has come
        self._latest: fl.Feed | fl.FeedStats | None = None  # the last pass to start, or its end

    @property
    def sampler(self) -> "EpochLoader":
        """This loader, for code that calls `loader.sampler.set_epoch`."""
        return self

    def __len__(self) -> int:
        """The batches in a whole pass. A `TypeError` where the stream's length is unknown."""
        return len(fl.Stream(self.dataset._node.with_stages(lambda stage: stage.as_it_is_now())))

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the next pass. A position that was loaded for it is kept."""
        epoch = operator.index(epoch)
        if epoch < 0:
            raise ValueError(f"epoch must not be negative, but is {epoch}")
        if epoch == self._next.epoch + 1 and self._next.is_inside_a_pass():
            self._next = self._after(self._next)
        elif epoch != self._next.epoch:
            self._next = self._next.at(epoch)
        if self._current is not None and epoch != self._current.epoch:
            self._current = None

    def state_dict(self) -> dict[str, Any]:
        """The epoch, and the position after the last batch that was handed out, as JSON data."""
        return (self._current or self._next).state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from `state`. That pass refuses another stream's position."""
        self._next, self._current = _Place.of(state), None

    def stats(self) -> fl.FeedStats:
        """Those of the current pass, or else of the last. See `Feed.stats`."""
        if (latest := self._latest) is None:
            raise FailedPreconditionError("the loader has no stats until a pass has begun")
        return latest.stats() if isinstance(latest, fl.Feed) else latest

    def __iter__(self) -> Generator[Any, None, None]:
        # Nothing starts until the first `next`, since Lightning calls `set_epoch` after `iter`.
        self._before_pass()
        start, is_fetched_ahead = self._next, self._is_fetched_ahead()
        if self._leak and start.epoch and start.rules is TODAY:
            raise ValueError(f"cannot run pass {start.epoch}: {self._leak}")
        stream = self._stream_at(start, start.epoch)
        with self._lending_workers(stream):
            state = self._state_after(start, stream) if start.goes_on else start.position()
            with stream.start(state=state, **self._start_options) as feed, self._watching(feed):
                self._current = place = replace(
                    start, position=lambda: state, goes_on=False, is_loaded=False
                )
                for batch, position in self._batches(feed):
                    if is_fetched_ahead:
                        position = fixed(position)
                        yield batch
                        self._move(place, position)
                    else:
                        self._move(place, position)
                        yield batch
        if self._current is place:
            self._current = None
            if self._next is start and start.is_inside_a_pass():  # resumed at its very end
                self._next = self._after(place)

    def _before_pass(self) -> None:  # noqa: B027
        """May refuse the pass, or choose another."""

    def _is_fetched_ahead(self) -> bool:
        """Whether the caller uses a batch only after it has asked for the next."""
        return False

    def _move(self, place: _Place, position: Position) -> None:
        place.position = position
        if self._current is place:
            self._next = self._after(place)

    def _stream_at(self, place: _Place, epoch: int) -> fl.Stream:
        if place.rules is TODAY:
            return fl.Stream(continuing.plan_of_pass(self.dataset._node, epoch, place.first_pass))
        stream = self.dataset.from_epoch(epoch)
        stream._rules = place.rules
        return stream

    def _after(self, place: _Place) -> _Place:
        following = place.at(place.epoch + 1)
        if self._goes_on and place.rules is TODAY:
            following.position, following.goes_on = place.position, True
            following.is_loaded = place.is_loaded
        return following

    def _state_after(self, start: _Place, stream: fl.Stream) -> dict[str, Any] | None:
        """For `stream`, from the position that `start` has of the pass before."""
        from feedline._state.resuming import resume

        given = self._start_options
        options = Options.checked(
            **{name: given[name] for name in given.keys() - {"strict", "workers"}}
        )
        launcher = Launcher.of(stream._node, options, stream._workers)
        before = self._stream_at(start, start.epoch - 1)._node
        # Between two of its own passes, the program may well have changed its arrays or files.
        strict = given.get("strict", True) and start.is_loaded
        try:
            last = resume(start.position(), before, strict, launcher)
        except FailedPreconditionError:
            if start.is_loaded:
                raise
            return None
        return continuing.next_state(last, start.epoch, start.first_pass, launcher)

    @contextlib.contextmanager
    def _watching(self, feed: fl.Feed) -> Iterator[None]:
        """Leaves only the statistics behind, so that their clock stops and the feed can go."""
        self._latest = feed
        try:
            yield
        finally:
            if self._latest is feed:
                self._latest = None
                try:  # noqa: SIM105, since `contextlib` is gone if the interpreter's exit ends the pass
                    self._latest = feed.stats()
                except FailedPreconditionError:  # in a forked child
                    pass

    @contextlib.contextmanager
    def _lending_workers(self, stream: fl.Stream) -> Iterator[None]:
        """All passes fork their workers from one interpreter, and have the same actors."""
        stream._workers = self._workers = self._workers or WorkerPool()
        try:
            yield
        finally:
            stream._workers = None

    def __getstate__(self) -> dict[str, Any]:
        """Lets a loader go to a worker process, which starts where this one's next pass would."""
        return {**vars(self), "_current": None, "_workers": None, "_latest": None}

    @abstractmethod
    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        """The feed's batches as the framework's arrays, each with the position after it."""


def require_stream(stream: object) -> None:
    if not isinstance(stream, fl.Stream):
        raise TypeError(
            f"stream must be a feedline.Stream, not {type(stream).__name__}; "
            "for a data set, write fl.from_rows(dataset).batch(batch_size)"
        )


def explains_data_loader_arguments(init: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """For a loader's `__init__`."""

    @functools.wraps(init)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        sizes = ["batch_size" for one in args[2:3] if isinstance(one, numbers.Integral)]
        refuse_foreign_arguments("a loader", [*sizes, *kwargs.keys()])
        init(*args, **kwargs)

    return checked


def _leak_in_later_passes(root: Node) -> str | None:
    """Describes a `skip` that would pass over other elements than it does in the first pass."""
    going_on = {node for node in continuing.carried_over(root) if isinstance(node.stage, Take)}
    for node in tree.descend(root, lambda node: node not in going_on):
        if not (isinstance(node.stage, Skip) and node.stage.count):
            continue
        mixes = any(isinstance(one.stage, Mix) and len(one.inputs) > 1 for one in node.walk())
        if node.traits.reshuffled or mixes:
            return (
                f"{node.stage.display_name()} follows a shuffle or a mix, so it passes over other "
                "elements in each epoch, and those that were held out would come back. Hold rows "
                "out with fl.split, and resume with load_state_dict"
            )
    return None


def _check_state(state: Mapping[str, Any]) -> None:
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be a dict from state_dict, not {type(state).__name__}")
    if missing := sorted({"version", "epoch", "position"} - state.keys()):
        raise FailedPreconditionError(f"not a loader's state: it lacks {', '.join(missing)}")
    if state["version"] not in range(1, _STATE_VERSION + 1):
        raise FailedPreconditionError(
            f"the state has version {state['version']!r}, "
            f"and this feedline reads up to {_STATE_VERSION}"
        )
    if type(state["epoch"]) is not int or state["epoch"] < 0:
        raise FailedPreconditionError(f"the state is damaged: its epoch is {state['epoch']!r}")
    if state.get("first_pass", 0) not in range(state["epoch"] + 1 - bool(state.get("goes_on"))):
        raise FailedPreconditionError("the state is damaged: its first pass lies after its epoch")
    if not isinstance(state["position"], dict | None):
        raise FailedPreconditionError("the state is damaged: its position is not a dict")
