"""The life of a worker process. `fork_server.py` starts it."""

import functools
import signal
from concurrent.futures import ThreadPoolExecutor

from feedline import _native
from feedline._plan.callables import Function, Link, Use
from feedline._run.own_generators import generators_of
from feedline._run.processes import Task
from feedline._run.program import Lesson
from feedline._run.seeding import GlobalSeeder


def load(descriptor: int) -> "_Program":
    """Loads the first lesson. A failure is raised when one of its tasks is asked for."""
    return _Program(descriptor)


def serve(program: "_Program", lines: list[tuple[int, int]]) -> None:
    # Loading leaves the heap full of holes, which slows a tokenizer by a fifth. So the work is done
    # on another thread, which gets a fresh malloc arena. That thread must take a fatal signal
    # itself, or it would go on to another record meanwhile.
    fatal = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
    signal.pthread_sigmask(signal.SIG_BLOCK, fatal)
    thread = ThreadPoolExecutor(
        1, initializer=lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, fatal)
    )
    thread.submit(_native.serve_feeds, lines, program.find_task).result()


class _Program:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._next_lesson = 0
        self._seeder = GlobalSeeder()
        self._tasks: dict[int, _native.Calls] = {}
        self._seed = self._seeder.seed
        self._called: list[Function] = []  # which the core refers to weakly, as to `_seed`
        self._failures: dict[int, BaseException] = {}
        self._load_more()

    def find_task(self, number: int) -> _native.Calls:
        while number not in self._tasks:
            if (failure := self._failures.get(number)) is not None:
                # An ImportError is no fault of the data, so `skip_errors` does not hide it.
                raise ImportError(
                    f"a worker process cannot load the stream's callables: {failure!r}"
                ) from failure
            self._load_more()
        return self._tasks[number]

    def _load_more(self) -> None:
        lesson = Lesson(self._descriptor, self._next_lesson)
        self._next_lesson = lesson.end
        try:
            tasks = lesson.load()
        except BaseException as error:
            self._failures.update(dict.fromkeys(lesson.summary.numbers, error))
        else:
            self._tasks.update({number: self._prepared(task) for number, task in tasks.items()})

    def _prepared(self, task: Task) -> _native.Calls:
        called = list(map(self._as_called, task.links))
        self._called += called
        links = list(map(Link.to_native, task.links, called))
        return _native.Calls(links, task.keys, _native.Form[task.form], self._seed)

    def _as_called(self, link: Link) -> Function:
        called = self._with_global_draws(link)
        own = generators_of(link)
        return functools.partial(self._seeder.seeding_own, own, called) if own else called

    def _with_global_draws(self, link: Link) -> Function:
        if link.use is Use.GENERATOR:
            return functools.partial(self._seeder.drawing_on, link.as_called())
        if link.use is Use.FLAT_MAP:
            return functools.partial(self._seeder.seeding_each, link.function)
        return link.as_called()
