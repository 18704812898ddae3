"""Starting worker processes, and telling them their tasks.

A fork of a process with threads or a CUDA context is not safe, so the workers descend from a fresh
interpreter: see `fork_server.py`. The core does the rest: it passes the elements, asks for workers
as it needs them, notices a death, and has them killed in the end.
"""

import json
import os
import sys
import threading
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from feedline import _native
from feedline._plan.callables import Link

LINES_FOR_A_PROCESS = _native.LINES_FOR_A_PROCESS

_MAIN = (
    "import json, sys; setup = json.loads(sys.argv[1]); sys.path[:] = setup.pop('path'); "
    "from feedline._run.fork_server import main; main(**setup)"
)


class Task(NamedTuple):
    """What a worker makes its `Calls` of."""

    links: list[Link]
    keys: list[str]
    form: str


class WorkerPool:
    """Keeps the interpreter that workers are forked from, and so its imports, from feed to feed.

    That starts when it is first needed, and ends when neither this nor a feed's stages are left.

    Attributes:
        idle_actors: Ray's, which it keeps in the same way.
    """

    def __init__(self) -> None:
        self._server: _native.ForkServer | None = None
        self.idle_actors: list[Any] = []

    def server(self) -> _native.ForkServer:
        """A new one if the last has died, or belongs to the process that forked this one."""
        if self._server is None or not self._server.is_sound():
            self._server = _start_server()
        return self._server


class FeedWorkers:
    """Up to `count` processes for one feed.

    They live as long as any of its tasks, or a step made of one. This object keeps neither them nor
    `pool` alive: if that is gone by the first `teach`, the feed gets an interpreter of its own.
    """

    def __init__(self, pool: WorkerPool, count: int) -> None:
        self._pool = weakref.ref(pool)
        self._count = count
        self._processes: _native.WeakProcessPool | None = None
        self._reserved = 0
        self._lock = threading.RLock()

    def reserve(self) -> _native.RemoteTask:
        """A new task, which must be taught before it is asked for."""
        with self._lock:
            if (processes := self._living()) is None:
                processes = _native.ProcessPool(self._count)
                self._processes = _native.WeakProcessPool(processes)
            self._reserved += 1
            return _native.RemoteTask(processes, self._reserved - 1)

    def teach(self, tasks: Mapping[_native.RemoteTask, Task]) -> None:
        """Sends the tasks as they are now, in one pickle, and does not wait until they are loaded.

        The workers share what the first call sends, and each loads later ones for itself.
        If pickling fails, that error is raised and nothing changes.
        """
        from feedline._run.program import append_lesson

        numbered = {remote.number: task for remote, task in tasks.items()}
        with self._lock:
            if not numbered or (processes := self._living()) is None:
                return
            if (program := processes.program()) is not None:
                return append_lesson(program, numbered)
            program = _native.open_memory_file()
            try:
                append_lesson(program, numbered)
                server = (self._pool() or WorkerPool()).server()
            except BaseException:
                os.close(program)
                raise
            processes.start(server, program)

    def _living(self) -> _native.ProcessPool | None:
        return self._processes.get() if self._processes else None


def _start_server() -> _native.ForkServer:
    import socket
    import subprocess

    from feedline._run import settings

    near, far = socket.socketpair()
    with near, far:
        setup = {"path": settings.module_path(), "parent": os.getpid(), "orders": far.fileno()}
        process = subprocess.Popen(
            [sys.executable, "-u", *settings.interpreter_options(), "-c", _MAIN, json.dumps(setup)],
            stdin=subprocess.DEVNULL,
            env=settings.environment(),
            pass_fds=[far.fileno()],
            start_new_session=True,  # Ctrl-C is for the parent, which may want to go on
        )
        process.returncode = 0  # so that `subprocess` leaves the waiting to the core
        return _native.ForkServer(process.pid, near.detach())
