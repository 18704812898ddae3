"""What runs in an actor: a feed that makes its part of the output."""

import logging
import pickle
import socket
import time
from typing import Any, NamedTuple

from feedline import _native, errors
from feedline._base.exceptions import pickle_exception
from feedline._run import resources
from feedline._run.actors.shipping import Shipment
from feedline._run.launch import Launcher, Options, Run
from feedline._run.processes import WorkerPool
from feedline._run.stats import gather_stats
from feedline._state.fingerprint import Fingerprint

Position = dict[str, Any]

_LONGEST_WAIT = 0.25  # for an element, after which the actor is free for another order
_GATHERING = 0.02  # for more to send along, since each reply costs the trainer a millisecond


class Order(NamedTuple):
    """What one actor is to make."""

    options: Options
    lanes: slice
    position: Position | None  # to start from, with the lanes of its team or with more
    ahead: int  # the elements of other members from there to its first
    between: int
    shares_cores: bool  # no count of threads was asked for, so the node's cores bound it
    data: dict[str, Any]  # what the trainer's `Fingerprint` has


class Element(NamedTuple):
    before: Position
    after: Position
    pieces: list[Any]

    def size(self) -> int:
        return sum(map(len, self.pieces))


class Reply(NamedTuple):
    elements: list[Element]
    has_ended: bool  # after those
    error: bytes | None  # that ended it
    warnings: list[str]
    stats: bytes  # pickled, since they are rarely looked at


class Actor:
    """Runs one feed after another."""

    def __init__(self) -> None:
        self._pool = WorkerPool()
        self._warnings = _Warnings()
        logger = logging.getLogger("feedline")
        logger.addHandler(self._warnings)
        logger.propagate = False
        self._running: _Running | None = None

    def open(self, shipment: Shipment, order: Order) -> Position | bytes:
        """Gives the position at the start, or the error."""
        self.close()
        try:
            self._running = _Running(_checked(shipment, order.data), order, self._pool)
        except Exception as error:
            return pickle_exception(error)
        position: Position = self._running.feed._position()
        return position

    def take(self, most_bytes: int) -> Reply:
        """The next elements, if any come soon. The first may have any size."""
        assert self._running
        feed, elements, size = self._running.feed, list[Element](), 0
        due, has_ended, error = time.monotonic() + _LONGEST_WAIT, False, None
        while not has_ended and (not elements or size + elements[-1].size() <= most_bytes):
            try:
                taken = _native.next_to_send(feed, max(due - time.monotonic(), 0))
            except BaseException as raised:
                if not _is_timeout_of(feed, raised):
                    has_ended, error = True, pickle_exception(raised)
                break
            if not (has_ended := taken is None):
                elements.append(Element(taken[0], feed._position(), taken[1]))
                size += elements[-1].size()
                due = min(due, time.monotonic() + _GATHERING)
            if time.monotonic() > due:
                break
        return Reply(elements, has_ended, error, self._warnings.take(), self._running.stats())

    def origins(self, shipment: Shipment, order: Order) -> list[tuple[bytes, bytes]]:
        """The path and the number of each record in its first element, which it does not make."""
        self.close()
        self._running = _Running(shipment.unpack(), order, self._pool, gives_origins=True)
        return list(next(self._running.feed, ()))

    def close(self) -> None:
        if self._running:
            self._running.feed._close()
        self._running = None
        self._warnings.take()


class _Running:
    def __init__(self, run: Run, order: Order, pool: WorkerPool, gives_origins: bool = False):
        self._run = run  # which has what the core refers to weakly
        self._options = options = order.options
        if order.shares_cores:
            threads = min(options.num_threads, resources.usable_cpus())
            self._options = options = options._replace(num_threads=threads)
        self._builder, last = Launcher.of(run.node, options, pool).build(run, lanes=order.lanes)
        if gives_origins:
            last = _native.origins_stage(self._builder.set_up_hidden(), last)
        turns = _native.Turns(order.ahead, order.between)
        self._started = time.perf_counter()
        self.feed = _native.Feed(self._builder.runtime, last, order.position, False, turns)

    def stats(self) -> bytes:
        elapsed = time.perf_counter() - self._started
        labels, threads = self._builder.labels, self._options.num_threads
        return pickle.dumps(gather_stats(labels, self.feed._counters(), elapsed, threads))


class _Warnings(logging.Handler):
    """Keeps them for the trainer's log."""

    def __init__(self) -> None:
        super().__init__()
        self._texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._texts.append(record.getMessage())

    def take(self) -> list[str]:
        texts, self._texts = self._texts, []
        return texts


def _is_timeout_of(feed: _native.Feed, error: BaseException) -> bool:
    """A store's or a callable's timeout has ended the feed, and so is raised again."""
    return isinstance(error, errors.DeadlineExceededError) and not feed._has_finished()


def _checked(shipment: Shipment, data: dict[str, Any]) -> Run:
    """Its run, if this machine has the same data."""
    try:
        run = shipment.unpack()
        own = Fingerprint(run.node)
        difference = own.unseen(data) or own.other_files(data) or own.other_contents(data)
    except (OSError, errors.NotFoundError) as error:
        difference = str(error)
    if difference:
        raise errors.FailedPreconditionError(
            f"the worker on {socket.gethostname()} does not have the trainer's data: {difference}. "
            "Put the files at the same path on every node, or in a store"
        )
    return run
