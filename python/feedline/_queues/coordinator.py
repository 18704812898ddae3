"""Stops a group of threads together, and carries their first error to the thread that joins."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType
from typing import Any

from feedline import _native
from feedline.errors import OutOfRangeError

StopListener = Callable[[BaseException | None], None]


class Coordinator:
    """Lets any thread of a group ask all of them to stop.

    Leaving a `with` block stops and joins the threads, and raises the first error among them.

    Args:
        clean_stop_exception_types: Exceptions that mean "stop" and not "failed". They replace
            the default, `(OutOfRangeError,)`.

    Examples:
        >>> with fl.Coordinator() as coord:
        ...     coord.request_stop()
        >>> coord.should_stop()
        True
    """

    def __init__(
        self, clean_stop_exception_types: Iterable[type[BaseException]] | None = None
    ) -> None:
        types = clean_stop_exception_types
        self._clean_types = (OutOfRangeError,) if types is None else exception_types(types)
        self._changed = threading.Condition()  # guards all of the following
        self._stopped = False
        self._joined = False
        self._error: BaseException | None = None
        self._threads: list[threading.Thread] = []
        self._listeners: list[StopListener] = []

    def request_stop(self, ex: BaseException | tuple[Any, Any, Any] | None = None) -> None:
        """Asks the threads to stop, because of the exception or `sys.exc_info()` triple `ex`.

        The first error is kept for `join`, even if it follows a clean stop. One that is reported
        after `join` has returned is raised here, since nobody else would see it.
        """
        error = ex[1] if isinstance(ex, tuple) else ex
        if error is not None and not isinstance(error, BaseException):
            raise TypeError(f"ex must be an exception or None, not {type(error).__name__}")
        if isinstance(error, self._clean_types):
            error = None
        with self._changed:
            self._stop(error)
            if error is not None and self._joined:
                raise error

    def should_stop(self) -> bool:
        """Whether a stop was requested."""
        return self._stopped

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Waits for a stop request. Returns False if `timeout` seconds pass first."""
        with self._changed:
            return self._wait_for(self.should_stop, timeout)

    def clear_stop(self) -> None:
        """Forgets the stop, its error and the join, so that the coordinator can be used again."""
        with self._changed:
            if self._stopped:
                self._listeners = []
            self._stopped = self._joined = False
            self._error = None

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """Turns any exception in the `with` block into a stop request."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Adds `thread` to those that the next `join` waits for."""
        with self._changed:
            self._threads.append(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Waits for `threads` and the registered threads, then raises the first error, if any.

        Raises:
            RuntimeError: Threads still ran `stop_grace_period_secs` after a stop request, and
                `ignore_live_threads` is false.
        """
        with self._changed:
            group = list(dict.fromkeys([*self._threads, *(threads or ())]))
            group = [thread for thread in group if thread is not threading.current_thread()]
            have_ended = self._watch(group)
            self._wait_for(lambda: have_ended() or self._stopped)
            self._wait_for(have_ended, stop_grace_period_secs)
            self._joined = True
            self._threads = [thread for thread in self._threads if thread not in group]
        self.raise_requested_exception()
        live = [thread.name for thread in group if thread.is_alive()]
        if live and not ignore_live_threads:
            raise RuntimeError(f"threads still running after the stop request: {', '.join(live)}")

    @property
    def joined(self) -> bool:
        """Whether `join` has finished waiting."""
        return self._joined

    def raise_requested_exception(self) -> None:
        """Raises the first error that was passed to `request_stop`, if any."""
        if self._error is not None:
            raise self._error

    def __enter__(self) -> "Coordinator":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        self.request_stop(error)
        self.join()
        return isinstance(error, self._clean_types)

    def _wait_for(self, done: Callable[[], bool], timeout: float | None = None) -> bool:
        """The caller holds the lock, and a change wakes it at once.

        The main thread also wakes each slice, because Python misses a Ctrl-C that comes just before
        a lock goes to sleep.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        is_main = threading.current_thread() is threading.main_thread()
        longest = _native.WAIT_SLICE_SECONDS if is_main else threading.TIMEOUT_MAX
        while not done() and (left := deadline - time.monotonic()) > 0:
            self._changed.wait(min(left, longest))
        return done()

    def _on_stop(self, listener: StopListener) -> None:
        """Calls `listener(error)`, which must not block, at a stop and again at a first error."""
        with self._changed:
            self._listeners.append(listener)
            if self._stopped:
                listener(self._error)

    def _stop(self, error: BaseException | None) -> None:
        if self._error is not None or (self._stopped and error is None):
            return
        self._error = error
        self._stopped = True
        for listener in self._listeners:
            listener(error)
        self._changed.notify_all()

    def _watch(self, threads: list[threading.Thread]) -> Callable[[], bool]:
        """Leaves the joining to another thread, so that this one can also wait for a stop."""
        live = [thread for thread in threads if thread.is_alive()]
        ended = threading.Event()

        def wait() -> None:
            for thread in live:
                thread.join()
            with self._changed:
                ended.set()
                self._changed.notify_all()

        if live:
            threading.Thread(target=wait, name="feedline-join", daemon=True).start()
        else:
            ended.set()
        return ended.is_set


def exception_types(types: Iterable[type[BaseException]]) -> tuple[type[BaseException], ...]:
    """Checks an argument that lists exception classes."""
    if isinstance(types, Iterable):
        listed = tuple(types)
        if all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in listed):
            return listed
    raise TypeError(f"the exception types must be a tuple of exception classes, not {types!r}")
