"""What worker processes are asked to call."""

from typing import Any, NamedTuple

from feedline import _native
from feedline._plan.callables import Call, Function, name_of
from feedline._run.processes import FeedWorkers


class Task(NamedTuple):
    use: str  # the name of a `_native.TaskUse`
    functions: tuple[Function, ...]
    salt: int


class Tasks:
    """Those of one feed, which are gathered while its stages are built."""

    def __init__(self, workers: FeedWorkers) -> None:
        self._workers = workers
        self._tasks: dict[_native.RemoteTask, Task] = {}  # which keeps the functions' ids valid
        self._known: dict[Any, _native.RemoteTask] = {}

    def add(self, use: _native.TaskUse, call: Call) -> _native.RemoteTask:
        functions, _, salt = call
        key = (use, salt, *map(id, functions))
        if key not in self._known:
            self._known[key] = self._workers.reserve()
            self._tasks[self._known[key]] = Task(use.name, tuple(functions), salt)
        return self._known[key]

    def send(self) -> None:
        """Afterwards only the stages keep the processes alive."""
        tasks, self._tasks, self._known = self._tasks, {}, {}
        try:
            self._workers.teach(tasks)
        except Exception:
            for function in (one for task in tasks.values() for one in task.functions):
                _require_picklable(function)
            raise


def _require_picklable(function: Function) -> None:
    import cloudpickle

    try:
        cloudpickle.dumps(function)
    except Exception as error:
        raise TypeError(
            f"{name_of(function)} cannot be pickled, and so cannot go to a worker process: "
            f"{error}. Make that object on first use, or pass num_processes=0"
        ) from error
