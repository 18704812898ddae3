"""Threads that keep a queue filled, and close it when they end or fail."""

import threading
from collections.abc import Callable, Iterable
from typing import Protocol

from feedline._queues.coordinator import Coordinator
from feedline.errors import CancelledError, OutOfRangeError


class _Queue(Protocol):
    def close(
        self, cancel_pending_enqueues: bool = False, *, error: BaseException | None = None
    ) -> None: ...

    def is_closed(self) -> bool: ...


class QueueRunner:
    """Fills `queue` from threads, each of which calls one of `enqueue_ops` over and over.

    A callable ends by raising `OutOfRangeError` or `StopIteration`, and the queue closes when
    all have ended. Any other exception closes the queue with that error, for consumers to raise.

    Args:
        queue: The queue to close when they end.
        enqueue_ops: Callables, each of which enqueues something.

    Attributes:
        exceptions_raised: The failures of threads that had no coordinator to report to.

    Examples:
        >>> queue, numbers = fl.FIFOQueue(10, "int64", shapes=[()]), iter(range(3))
        >>> runner = fl.QueueRunner(queue, [lambda: queue.enqueue(next(numbers))])
        >>> threads = runner.create_threads(start=True)
        >>> queue.dequeue_up_to(9)
        array([0, 1, 2])
    """

    def __init__(self, queue: _Queue, enqueue_ops: Iterable[Callable[[], object]]) -> None:
        if not hasattr(queue, "is_closed"):
            raise TypeError(f"queue must be a feedline queue, not {type(queue).__name__}")
        if not isinstance(enqueue_ops, Iterable):
            raise TypeError(f"enqueue_ops must be a list, not {type(enqueue_ops).__name__}")
        self.queue = queue
        self.enqueue_ops = list(enqueue_ops)
        if not self.enqueue_ops:
            raise ValueError("enqueue_ops is empty")
        if not all(map(callable, self.enqueue_ops)):
            raise TypeError("enqueue_ops must hold callables, such as `lambda: queue.enqueue(x)`")
        self.exceptions_raised: list[BaseException] = []
        self._lock = threading.Lock()
        self._running = 0

    def create_threads(
        self, coord: Coordinator | None = None, daemon: bool = True, start: bool = False
    ) -> list[threading.Thread]:
        """Makes a thread for each callable, or none while earlier ones have yet to end.

        `coord` joins them, hears of their errors, and closes the queue when it stops.
        """
        _check_coordinator(coord)
        with self._lock:
            if self._running:
                return []
            self._running = len(self.enqueue_ops)
        threads = [
            threading.Thread(
                target=self._run, args=(op, coord), name=f"feedline-runner-{i}", daemon=daemon
            )
            for i, op in enumerate(self.enqueue_ops)
        ]
        if coord is not None:
            coord._on_stop(self._cancel)
        for thread in threads:
            if coord is not None:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def _run(self, op: Callable[[], object], coord: Coordinator | None) -> None:
        try:
            while coord is None or not coord.should_stop():
                op()
        except (OutOfRangeError, StopIteration):
            pass
        except BaseException as error:
            self._report(error, coord)
        with self._lock:
            self._running -= 1
            is_last = self._running == 0
        # After a stop the coordinator closes the queue, since it knows whether it was a failure.
        if is_last and not (coord is not None and coord.should_stop()):
            self.queue.close()

    def _report(self, error: BaseException, coord: Coordinator | None) -> None:
        was_cancelled = isinstance(error, CancelledError)
        if coord is not None:
            if not (was_cancelled and coord.should_stop()):
                coord.request_stop(error)
        elif not (was_cancelled and self.queue.is_closed()):
            self.exceptions_raised.append(error)
            self._cancel(error)

    def _cancel(self, error: BaseException | None) -> None:
        self.queue.close(cancel_pending_enqueues=True, error=error)


_waiting_runners: list[QueueRunner] = []
_waiting_lock = threading.Lock()


def add_queue_runner(qr: QueueRunner) -> None:
    """Adds `qr` to those that the next `start_queue_runners` starts.

    Args:
        qr: A `QueueRunner`.

    Examples:
        >>> fl.add_queue_runner(fl.QueueRunner(fl.FIFOQueue(1, "int64"), [iter([]).__next__]))
        >>> len(fl.start_queue_runners())
        1
    """
    if not isinstance(qr, QueueRunner):
        raise TypeError(f"qr must be a QueueRunner, not {type(qr).__name__}")
    with _waiting_lock:
        _waiting_runners.append(qr)


def start_queue_runners(coord: Coordinator | None = None) -> list[threading.Thread]:
    """Starts, once, each runner that was added, and returns their daemon threads.

    Args:
        coord: A `Coordinator`, which joins them and hears of their errors.

    Examples:
        >>> queue = fl.FIFOQueue(10, "int64")
        >>> fl.add_queue_runner(fl.QueueRunner(queue, [lambda: queue.enqueue(7)]))
        >>> with fl.Coordinator() as coord:
        ...     threads = fl.start_queue_runners(coord)
        ...     print(queue.dequeue())
        7
    """
    _check_coordinator(coord)
    with _waiting_lock:
        runners = list(dict.fromkeys(_waiting_runners))
        _waiting_runners.clear()
    return [thread for qr in runners for thread in qr.create_threads(coord, start=True)]


def _check_coordinator(coord: object) -> None:
    if coord is not None and not isinstance(coord, Coordinator):
        raise TypeError(f"coord must be a Coordinator or None, not {type(coord).__name__}")
