"""The life of a worker process. `processes.py` starts it."""

import functools
import gc
import itertools
import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from feedline import _native
from feedline._plan.callables import Function, call_with_generator, children_of, is_kept
from feedline._run.processes import Task
from feedline._run.seeding import GlobalSeeder

# As the core calls it: with a value, a seed for the global generators, and one for `random_map`.
_Call = Callable[[Any, int, int], Any]


def main(parent: int, program: int, lines: list[tuple[int, int]]) -> None:
    _native.end_with_parent(parent, lines[0][0])
    for descriptor in (program, *itertools.chain(*lines)):
        os.set_inheritable(descriptor, False)
    find_task = _Program(program).find_task
    gc.freeze()  # what is loaded stays, so the collector need not walk it again
    # Loading leaves the heap full of holes, which slows a tokenizer by a fifth. So the work is done
    # on another thread, which gets a fresh malloc arena.
    ThreadPoolExecutor(1).submit(_native.serve_feeds, lines, find_task).result()


class _Program:
    def __init__(self, descriptor: int) -> None:
        # Opened anew, so that it has a position of its own.
        self._file = open(f"/proc/self/fd/{descriptor}", "rb")  # noqa: SIM115
        self._seeder = GlobalSeeder()
        self._tasks: list[tuple[bool, tuple[_Call, ...]]] = []
        self._failure: BaseException | None = None
        self._load_more()

    def find_task(self, number: int) -> tuple[bool, tuple[_Call, ...]]:
        while number >= len(self._tasks):
            if self._failure is not None:
                # An ImportError is no fault of the data, so `skip_errors` does not hide it.
                raise ImportError(
                    f"a worker process cannot load the stream's callables: {self._failure!r}"
                ) from self._failure
            self._load_more()
        return self._tasks[number]

    def _load_more(self) -> None:
        try:
            tasks: list[Task] = pickle.load(self._file)
        except BaseException as error:
            self._failure = error
            return
        for use, functions, salt in tasks:
            calls = tuple(
                functools.partial(self._call, use, function, _native.derive_seed(salt, i))
                for i, function in enumerate(functions)
            )
            self._tasks.append((use == "flat_map", calls))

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
