"""What the PyTorch and JAX loaders share: epochs, saved positions and working ahead."""

import atexit
import contextlib
import copy
import inspect
import operator
import queue
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import feedline as fl
from feedline._plan.join_nodes import Mix
from feedline._plan.order_nodes import Select
from feedline._run.processes import WorkerPool
from feedline._run.state import RULES
from feedline.errors import Error, FailedPreconditionError

_STATE_VERSION = 2

# Gives a feed's state as of one batch, or None for the start. Raises if the stream has no state.
Position = Callable[[], dict[str, Any] | None]


@dataclass
class _Place:
    epoch: int
    position: Position = lambda: None


class EpochLoader(ABC):
    """Runs a stream once for each `iter`, an epoch later each time.

    Attributes:
        dataset: The stream.
    """

    def __init__(self, stream: fl.Stream, start_options: dict[str, Any]) -> None:
        require_stream(stream)
        if "state" in start_options:
            raise TypeError("a loader takes its state through load_state_dict")
        inspect.signature(stream.start).bind(**start_options)
        _warn_of_a_leak(stream)
        self.dataset = stream
        self._start_options = start_options
        self._rules = RULES  # of the order and the draws; a run keeps those that it began with
        self._workers: WorkerPool | None = None  # processes that wait for the next pass
        self._next = _Place(0)  # where the next pass starts
        self._current: _Place | None = None  # how far an unfinished pass has come

    @property
    def sampler(self) -> "EpochLoader":
        """This loader, for code that calls `loader.sampler.set_epoch`."""
        return self

    def __len__(self) -> int:
        """The batches in a whole pass. A `TypeError` where the stream's length is unknown."""
        return len(self.dataset)

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the next pass. A position that was loaded for it is kept."""
        epoch = operator.index(epoch)
        if epoch < 0:
            raise ValueError(f"epoch must not be negative, but is {epoch}")
        if epoch != self._next.epoch:
            self._next = _Place(epoch)
        if self._current is not None and epoch != self._current.epoch:
            self._current = None

    def state_dict(self) -> dict[str, Any]:
        """The epoch, and the position after the last batch that was handed out, as JSON data."""
        place = self._current or self._next
        position = copy.deepcopy(place.position())
        return {
            "version": _STATE_VERSION,
            "rules": self._rules,
            "epoch": place.epoch,
            "position": position,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from `state`. That pass refuses another stream's position."""
        _check_state(state)
        position = copy.deepcopy(state["position"])
        self._rules = 1 if state["version"] == 1 else state["rules"]
        self._next, self._current = _Place(state["epoch"], lambda: position), None

    def __iter__(self) -> Iterator[Any]:
        # Nothing starts until the first `next`, since Lightning calls `set_epoch` after `iter`.
        start = self._next
        place = _Place(start.epoch, start.position)
        stream = self.dataset.from_epoch(start.epoch)
        stream._rules = self._rules
        if start.epoch > 0:
            _warn_of_a_restarted_schedule(stream)
        with (
            self._lending_workers(stream),
            stream.start(state=start.position(), **self._start_options) as feed,
        ):
            self._current = place
            for batch, position in self._batches(feed):
                place.position = position
                if self._current is place:
                    self._next = _Place(place.epoch + 1)
                yield batch
        if self._current is place:
            self._current = None
            if self._next is start and start.position() is not None:  # resumed at its very end
                self._next = _Place(place.epoch + 1)

    @contextlib.contextmanager
    def _lending_workers(self, stream: fl.Stream) -> Iterator[None]:
        """Lets one pass after another use the same processes, unless one has failed."""
        workers, self._workers = self._workers, None
        if self._start_options.get("num_processes"):
            stream._workers = workers if workers and workers.is_sound() else WorkerPool()
        del workers
        try:
            yield
        except Exception:
            stream._workers = None
            raise
        finally:
            self._workers, stream._workers = stream._workers, None

    def __getstate__(self) -> dict[str, Any]:
        """Lets a loader go to a worker process, which starts where this one's next pass would."""
        return {
            **vars(self),
            "_next": (self._next.epoch, self._next.position()),
            "_current": None,
            "_workers": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        epoch, position = state["_next"]
        self._rules = 1  # for a pickle of version 1, which has none
        vars(self).update(state, _workers=None, _next=_Place(epoch, lambda: position))

    @abstractmethod
    def _batches(self, feed: fl.Feed) -> Iterator[tuple[Any, Position]]:
        """The feed's batches as the framework's arrays, each with the position after it."""


def require_stream(stream: object) -> None:
    if not isinstance(stream, fl.Stream):
        raise TypeError(f"stream must be a feedline.Stream, not {type(stream).__name__}")


def one_ahead(
    feed: fl.Feed, convert: Callable[[Any], Any]
) -> Generator[tuple[Any, Position], None, None]:
    """Takes and converts the next batch on another thread while this one is in use.

    However it ends, even at the interpreter's exit, it closes the feed and joins the thread: a
    thread that is still inside a framework's C++ while Python shuts down aborts the process.
    """
    wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()
    taken: queue.SimpleQueue[tuple[Any, Position] | BaseException] = queue.SimpleQueue()

    def take() -> None:
        try:
            while wanted.get():
                taken.put((convert(next(feed)), fixed(feed.state_dict)))
        except BaseException as error:
            taken.put(error)

    def stop() -> None:
        wanted.put(False)
        feed.close()
        if thread is not threading.current_thread():  # the garbage collector may run on any
            thread.join()

    thread = threading.Thread(target=take, name="feedline-loader", daemon=True)
    thread.start()
    atexit.register(stop)
    try:
        wanted.put(True)
        while not isinstance(result := taken.get(), BaseException):
            wanted.put(True)
            yield result
        if not isinstance(result, StopIteration):
            raise result
    finally:
        atexit.unregister(stop)
        stop()


def fixed(position: Position) -> Position:
    """What `position` gives now, however far its feed goes on."""
    try:
        state = position()
    except Error:
        return position  # A stream without a state says so if it is ever asked for one.
    return lambda: state


def map_values(fn: Callable[[Any, str], Any], element: Any, key: str = "") -> Any:
    """Applies `fn(value, key)` to each value of an element."""
    if isinstance(element, dict):
        return {k: map_values(fn, v, f"{key}/{k}" if key else k) for k, v in element.items()}
    if isinstance(element, tuple):
        return tuple(map_values(fn, {str(i): v for i, v in enumerate(element)}, key).values())
    return fn(element, key)


def _warn_of_a_leak(stream: fl.Stream) -> None:
    for node in stream._node.walk():
        if isinstance(node, Select) and node.first and node.step == 1 and node.traits.reshuffled:
            message = (
                f"{node.identity()} follows a shuffle, so it passes over other elements in each "
                "epoch. If those are meant for validation, they leak into training: use fl.split"
            )
            return warnings.warn(message, stacklevel=4)


def _warn_of_a_restarted_schedule(stream: fl.Stream) -> None:
    if any(isinstance(node, Mix) and node.later for node in stream._node.walk()):
        message = (
            "a schedule of weights starts again in each pass of a loader; for one schedule over "
            "the whole run, make the run one pass"
        )
        warnings.warn(message, stacklevel=3)


def _check_state(state: Mapping[str, Any]) -> None:
    if not isinstance(state, Mapping):
        raise TypeError(f"state must be a dict from state_dict, not {type(state).__name__}")
    if missing := sorted({"version", "epoch", "position"} - state.keys()):
        raise FailedPreconditionError(f"not a loader's state: it lacks {', '.join(missing)}")
    if state["version"] not in (1, _STATE_VERSION):
        raise FailedPreconditionError(
            f"the state has version {state['version']!r}, "
            f"and this feedline reads up to {_STATE_VERSION}"
        )
    if state["version"] != 1 and state.get("rules") not in (1, RULES):
        raise FailedPreconditionError(f"the state is damaged: its rules are {state.get('rules')!r}")
    if type(state["epoch"]) is not int or state["epoch"] < 0:
        raise FailedPreconditionError(f"the state is damaged: its epoch is {state['epoch']!r}")
    if not isinstance(state["position"], dict | None):
        raise FailedPreconditionError("the state is damaged: its position is not a dict")
