"""Queue runners as parts of a graph. Each session gets its own eager runner behind them."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import feedline as fl
from feedline._queues.coordinator import exception_types
from feedline.compat.v1._graph import GraphKeys, get_default_graph, given_or_default
from feedline.compat.v1._queues import QueueBase, this_thread
from feedline.compat.v1._session import Session
from feedline.compat.v1._tensor import Operation

# Programs were written for native threads that race ahead of a slow `Session.run`, and some stop
# the runners and then read on. So starting waits, briefly, for the first few elements.
_HEAD_START_ELEMENTS = 16
_HEAD_START_SECONDS = 0.5


class QueueRunner:
    """Runs each of `enqueue_ops` over and over, in a thread of its own."""

    def __init__(
        self,
        queue: QueueBase,
        enqueue_ops: Sequence[Operation],
        *,
        queue_closed_exception_types: Iterable[type[BaseException]] | None = None,
    ) -> None:
        if not isinstance(queue, QueueBase):
            raise TypeError(f"queue must be a queue, not {type(queue).__name__}")
        if not enqueue_ops:
            raise ValueError("enqueue_ops is empty")
        self.queue = queue
        self.name = queue.name
        self.enqueue_ops = list(enqueue_ops)
        self._end_types = exception_types(queue_closed_exception_types or ())
        self._head_start = _HEAD_START_ELEMENTS
        if queue._capacity > 0:
            self._head_start = min(self._head_start, queue._capacity)
        self.exceptions_raised: list[BaseException] = []
        queue._runners.append(self)

    def create_threads(
        self,
        sess: Session,
        coord: fl.Coordinator | None = None,
        daemon: bool = False,
        start: bool = False,
    ) -> list[threading.Thread]:
        return _create_threads([self], sess, coord, daemon, start)


class _Run:
    """A runner at work in one session."""

    def __init__(self, spec: QueueRunner, session: Session) -> None:
        self._queue = spec.queue._in(session)
        self._session = session
        self._end_types = spec._end_types
        self._head_start = spec._head_start
        self.has_head_start = threading.Event()
        if not self._head_start:
            self.has_head_start.set()
        self.runner = fl.QueueRunner(self._queue, list(map(self._step, spec.enqueue_ops)))
        self.runner.exceptions_raised = spec.exceptions_raised

    def _step(self, op: Any) -> Callable[[], None]:
        def step() -> None:
            this_thread.is_runner = True
            try:
                self._session.run(op)
            except BaseException as error:
                self.has_head_start.set()
                if isinstance(error, self._end_types) or self._session._closed:
                    raise StopIteration from None
                raise
            if not self.has_head_start.is_set() and self._queue.size() >= self._head_start:
                self.has_head_start.set()

        return step


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    get_default_graph().add_to_collection(collection, qr)


def start_queue_runners(
    sess: Session | None = None,
    coord: fl.Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Starts the runners of the session's graph, and returns their threads."""
    session = given_or_default(sess)
    if not isinstance(session, Session):
        raise TypeError(f"sess must be a Session, not {type(session).__name__}")
    return _create_threads(session.graph.get_collection(collection), session, coord, daemon, start)


def _create_threads(
    runners: list[QueueRunner],
    session: Session,
    coord: fl.Coordinator | None,
    daemon: bool,
    start: bool,
) -> list[threading.Thread]:
    for qr in runners:
        if qr not in session._runs:
            session._runs[qr] = _Run(qr, session)
    runs = [session._runs[qr] for qr in runners]
    threads = [thread for run in runs for thread in run.runner.create_threads(coord, daemon, start)]
    deadline = time.monotonic() + _HEAD_START_SECONDS
    if start and threads:
        for run in runs:
            run.has_head_start.wait(deadline - time.monotonic())
    return threads


def add_library_runner(queue: QueueBase, enqueue_ops: Sequence[Operation]) -> None:
    """Adds the runner of a producer or a batcher, which needs no head start."""
    runner = QueueRunner(queue, enqueue_ops)
    runner._head_start = 0
    add_queue_runner(runner)
