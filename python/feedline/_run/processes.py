"""Starting worker processes, and telling them their tasks. `worker.py` is their side.

A process is a fresh interpreter, since a fork of one with threads or a CUDA context is not safe.
The tasks are pickled into a file in memory, the program, which each process reads once. The core
does the rest: it passes the elements, notices a death, and kills the processes in the end.
"""

import json
import os
import sys
from typing import Any, NamedTuple

from feedline import _native
from feedline._plan.callables import Call, Function, name_of

LINES_FOR_A_PROCESS = 2  # one request is worked on while the next is made

# Each library would otherwise start a thread for each core, in each process.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "ARROW_IO_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
_MAIN = (
    "import json, sys; setup = json.loads(sys.argv[1]); sys.path[:] = setup.pop('path'); "
    "from feedline._run.worker import main; main(**setup)"
)


class Task(NamedTuple):
    use: str  # the name of a `_native.TaskUse`
    functions: tuple[Function, ...]
    salt: int


class WorkerPool:
    """Serves one feed at a time. Its processes end when neither it nor a feed's stages are left."""

    def __init__(self) -> None:
        self._native = _native.ProcessPool()
        self._program = open(os.memfd_create("feedline-program"), "ab")  # noqa: SIM115
        self._tasks: list[Task] = []  # which keeps the ids of their functions valid
        self._numbers: dict[Any, int] = {}
        self._published = 0
        self._started = 0
        self._feed = 0

    def __del__(self) -> None:
        self._program.close()

    def is_sound(self) -> bool:
        return self._native.is_sound()

    def task(self, use: _native.TaskUse, call: Call) -> _native.RemoteTask:
        """Has the processes learn the functions of `call`."""
        functions, _, salt = call
        number = self._numbers.setdefault((use, salt, *map(id, functions)), len(self._tasks))
        if number == len(self._tasks):
            self._tasks.append(Task(use.name, tuple(functions), salt))
        return _native.RemoteTask(self._native, self._feed, number)

    def get_ready(self, count: int) -> None:
        """Call it when the stages of a feed have been built."""
        if new := self._tasks[self._published :]:
            # In one pickle, an object that several functions share goes once.
            self._program.write(_pickled(new))
            self._program.flush()
            self._published = len(self._tasks)
        while self._started < count:
            self._start_process()
            self._started += 1
        self._feed += 1

    def _start_process(self) -> None:
        import socket

        own, theirs = [], []
        try:
            for _ in range(LINES_FOR_A_PROCESS):
                near, far = (end.detach() for end in socket.socketpair())
                file = os.memfd_create("feedline-elements")
                own.append((near, file))
                theirs.append((far, file))
            pid = self._spawn(theirs)
        except BaseException:
            for descriptor in (one for line in own for one in line):
                os.close(descriptor)
            raise
        finally:
            for far, _ in theirs:
                os.close(far)
        self._native.adopt(pid, own)

    def _spawn(self, lines: list[tuple[int, int]]) -> int:
        """Gives the process's id."""
        import subprocess

        program = self._program.fileno()
        path = [entry for entry in sys.path if isinstance(entry, str)]
        setup = {"path": path, "parent": os.getpid(), "program": program, "lines": lines}
        environment = {
            "PYTHONHASHSEED": "0",  # or each process would go through a set in another order
            **os.environ,
            **dict.fromkeys(_THREAD_COUNTS, "1"),
            "TOKENIZERS_PARALLELISM": "false",
        }
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", _MAIN, json.dumps(setup)],
            stdin=subprocess.DEVNULL,
            env=environment,
            pass_fds=[program, *(one for line in lines for one in line)],
            start_new_session=True,  # Ctrl-C is for the parent, which may want to go on
        )
        process.returncode = 0  # so that `subprocess` leaves the waiting to the core
        return process.pid


def _pickled(tasks: list[Task]) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(tasks)  # type: ignore[no-any-return]
    except Exception:
        for function in (one for task in tasks for one in task.functions):
            try:
                cloudpickle.dumps(function)
            except Exception as error:
                raise TypeError(
                    f"{name_of(function)} cannot be pickled, and so cannot go to a worker process: "
                    f"{error}. Make that object on first use, or pass num_processes=0"
                ) from error
        raise
