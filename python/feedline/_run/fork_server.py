"""The processes that workers descend from. `process/fork_server.h` is a feed's side.

    the server         a fresh interpreter, which imports what feeds need and may outlive them
      a prototype      for each feed: it loads the tasks, and leads a process group
        its workers    which share the memory of both

Nothing of a feed but its imports stays in the server. Each process watches its parent, and kills
its own group when that has gone.
"""

import contextlib
import gc
import importlib
import os
import select
import signal
import socket
import struct
import threading
import traceback
import warnings
from collections.abc import Callable
from functools import partial

from feedline import _native
from feedline._run import descriptors, worker
from feedline._run.program import Lesson

_REPORT = struct.Struct("3i")  # a subject, a process's id, and how it ended
_PROTOTYPE_BEGAN, _PROTOTYPE_ENDED = -1, -2  # any other subject is the number of a worker
_WAIT_SLICE_MS = _native.WAIT_SLICE_SECONDS * 1000


def main(parent: int, orders: int) -> None:
    _native.end_with_parent(parent, orders)
    _native.adopt_orphans()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, it would hide how children end
    os.set_inheritable(orders, False)
    importlib.import_module("numpy.random")  # which every worker seeds
    _Server(socket.socket(fileno=orders)).run()


class _Server:
    def __init__(self, orders: socket.socket) -> None:
        self._orders = orders
        self._feeds: dict[int, socket.socket] = {}  # by the id of their prototypes

    def run(self) -> None:
        while True:
            events = select.poll()
            events.register(self._orders, select.POLLIN)
            for feed in self._feeds.values():
                events.register(feed, select.POLLRDHUP)
            ready = dict(events.poll(_WAIT_SLICE_MS if self._feeds else None))
            for prototype, feed in list(self._feeds.items()):
                if feed.fileno() in ready or _has_ended(prototype):
                    self._end(prototype)
            if self._orders.fileno() in ready:
                if not (handed := _receive(self._orders, 2)):
                    return
                self._begin(socket.socket(fileno=handed[0]), program=handed[1])

    def _begin(self, feed: socket.socket, program: int) -> None:
        summary = Lesson(program).summary
        summary.settings.apply_to_process()
        for name in summary.modules:
            with contextlib.suppress(BaseException):  # the prototype fails too, and says why
                importlib.import_module(name)
        # The report goes first: a feed that ends after it waits for the server to clean up.
        _report(feed, _PROTOTYPE_BEGAN)
        if _has_event(feed, select.POLLRDHUP, 0):
            feed.close()
        else:
            server, others = os.getpid(), [self._orders, *self._feeds.values()]
            prototype = _fork(partial(_be_prototype, server, feed, program), closing=others)
            with contextlib.suppress(OSError):  # it does so itself, but maybe too late for `_end`
                os.setpgid(prototype, prototype)
            self._feeds[prototype] = feed
        os.close(program)

    def _end(self, prototype: int) -> None:
        with self._feeds.pop(prototype) as feed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(prototype, signal.SIGKILL)
            _report(feed, _PROTOTYPE_ENDED, *os.waitpid(prototype, 0))
            with contextlib.suppress(ChildProcessError):
                while True:  # its orphans have become this process's children
                    os.waitpid(-prototype, 0)


def _be_prototype(server: int, feed: socket.socket, program_file: int) -> None:
    os.setpgid(0, 0)
    _native.end_with_parent(server, feed.fileno())
    Lesson(program_file).summary.settings.apply_to_libraries()
    before = threading.active_count(), descriptors.connections()
    program = worker.load(program_file)
    # A fork would lack the threads that loading started, and share the connections that it made.
    can_be_shared = before == (threading.active_count(), descriptors.connections())
    prototype = os.getpid()

    def be_worker(lines: list[tuple[int, int]]) -> None:
        _native.end_with_parent(prototype, lines[0][0])
        descriptors.unshare_positions()
        worker.serve(program if can_be_shared else worker.load(program_file), lines)

    _fork_workers(feed, be_worker)


def _fork_workers(feed: socket.socket, be_worker: Callable[[list[tuple[int, int]]], None]) -> None:
    """Whenever the feed asks for one, until it ends. It is told of each that dies."""
    numbers: dict[int, int] = {}
    while True:
        if _has_event(feed, select.POLLIN, _WAIT_SLICE_MS):
            if not (handed := _receive(feed, 2 * _native.LINES_FOR_A_PROCESS)):
                return
            lines = list(zip(handed[::2], handed[1::2], strict=True))
            number = len(numbers)
            numbers[_fork(partial(be_worker, lines), closing=[feed])] = number
            for descriptor in handed:
                os.close(descriptor)
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in numbers:
                    _report(feed, numbers[ended[0]], *ended)


def _fork(live: Callable[[], None], closing: list[socket.socket]) -> int:
    """Gives the id of a child that closes those sockets, calls `live` and exits."""
    gc.freeze()  # or the child's collector would write to every object, and so copy it
    with warnings.catch_warnings():
        # It warns of the thread that watches the parent, which holds no lock.
        warnings.simplefilter("ignore", DeprecationWarning)
        if child := os.fork():
            return child
    try:
        for inherited in closing:
            inherited.close()
        live()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _has_ended(child: int) -> bool:
    """It is not reaped, so its id stays that of its group."""
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _has_event(sender: socket.socket, event: int, timeout_ms: float) -> bool:
    events = select.poll()
    events.register(sender, event)
    return bool(events.poll(timeout_ms))


def _receive(sender: socket.socket, count: int) -> list[int]:
    """The descriptors of one order, or none if no more will come."""
    try:
        handed = socket.recv_fds(sender, 1, count)[1]
    except ConnectionError:
        return []
    for descriptor in handed:
        os.set_inheritable(descriptor, False)
    return handed


def _report(feed: socket.socket, subject: int, process: int = 0, status: int = 0) -> None:
    report = _REPORT.pack(subject, process, os.waitstatus_to_exitcode(status))
    with contextlib.suppress(OSError):  # a feed that does not listen has ended
        feed.send(report, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
