"""The life of a worker process. `fork_server.py` starts it."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from feedline import _native
from feedline._plan.callables import Function, call_with_generator, children_of, is_kept
from feedline._run.program import Lesson
from feedline._run.seeding import GlobalSeeder
from feedline._run.tasks import Task

# As the core calls it: with a value, a seed for the global generators, and one for `random_map`.
_Call = Callable[[Any, int, int], Any]


def load(descriptor: int) -> "_Program":
    """Loads the first lesson. A failure is raised when one of its tasks is asked for."""
    return _Program(descriptor)


def serve(program: "_Program", lines: list[tuple[int, int]]) -> None:
    # Loading leaves the heap full of holes, which slows a tokenizer by a fifth. So the work is done
    # on another thread, which gets a fresh malloc arena.
    ThreadPoolExecutor(1).submit(_native.serve_feeds, lines, program.find_task).result()


class _Program:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._next_lesson = 0
        self._seeder = GlobalSeeder()
        self._tasks: dict[int, tuple[bool, tuple[_Call, ...]]] = {}
        self._failures: dict[int, BaseException] = {}
        self._load_more()

    def find_task(self, number: int) -> tuple[bool, tuple[_Call, ...]]:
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

    def _prepared(self, task: Task) -> tuple[bool, tuple[_Call, ...]]:
        use, functions, salt = task
        calls = tuple(
            functools.partial(self._call, use, function, _native.derive_seed(salt, i))
            for i, function in enumerate(functions)
        )
        return use == "flat_map", calls

    def _call(
        self, use: str, function: Function, salt: int, value: Any, seed: int, draw: int
    ) -> Any:
        seed = _native.derive_seed(seed, salt)
        self._seeder.seed(seed)
        if use == "map":
            return function(value)
        if use == "random_map":
            return call_with_generator(function, value, draw)
        if use == "filter":
            return is_kept(function, value)
        children = children_of(function, value)
        return self._seeded(children, seed) if isinstance(children, Iterator) else iter(children)

    def _seeded(self, children: Iterator[Any], seed: int) -> Iterator[Any]:
        """Other calls may come between two children, so each is seeded by itself."""
        self._seeder.seed(_native.derive_seed(seed, 0))
        for number, child in enumerate(children, 1):
            yield child
            self._seeder.seed(_native.derive_seed(seed, number))
