"""Seeding the global generators of a worker process, which other libraries' transforms use."""

import importlib.util
import random
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments
from feedline._plan.callables import Function, children_of
from feedline._run import own_generators
from feedline._run.generators import States, torch_generator

_MADE_ALREADY: tuple[type, ...] = type(iter([])), type(iter(()))


class GlobalSeeder:
    """It is also an import hook, since a callable may import PyTorch after it has been seeded."""

    def __init__(self) -> None:
        self._latest = 0
        self._paused: list[States] | None = None  # gets the states of the generator that has them
        arguments.random_bytes = random.randbytes
        sys.meta_path.insert(0, self)

    def seed(self, seed: int) -> None:
        self._put_aside()
        self._latest = seed
        random.seed(seed)
        # Both of the others have Python's algorithm, and must not repeat its numbers.
        np.random.seed([seed >> 32, seed & 0xFFFFFFFF, 1])
        if (torch := torch_generator()) is not None:
            torch.manual_seed(seed)  # `torch.manual_seed` also looks for GPUs

    def seeding_own(self, generators: list[Any], function: Function, *arguments: Any) -> Any:
        for number, generator in enumerate(generators):
            own_generators.seed(generator, _native.derive_seed(self._latest, number))
        return function(*arguments)

    def seeding_each(self, function: Function, element: Any) -> Iterator[Any]:
        """The children of a `flat_map`. Other calls may come between two, so each has a seed."""
        seed, children = self._latest, children_of(function, element)

        def seeded() -> Iterator[Any]:
            self.seed(_native.derive_seed(seed, 0))
            for number, child in enumerate(children, 1):
                yield child
                self.seed(_native.derive_seed(seed, number))

        return children if type(children) in _MADE_ALREADY else seeded()

    def drawing_on(self, function: Function, argument: Any) -> Iterator[Any]:
        """The elements of a generator. It may have seeded for itself, and goes on from there."""
        elements = function(argument)
        own: list[States] = []
        self._paused = own

        def resumed() -> Iterator[Any]:
            while True:
                if own:
                    self._put_aside()
                    own.pop().restore()
                    self._paused = own
                try:
                    yield next(elements)
                except StopIteration:
                    return

        return resumed()

    def _put_aside(self) -> None:
        if self._paused is not None:
            self._paused.append(States.now())
            self._paused = None

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        sys.meta_path.remove(self)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        if spec is not None and spec.loader is not None:
            run_module = spec.loader.exec_module

            def run_and_seed(module: ModuleType) -> None:
                others = random.getstate(), np.random.get_state()
                run_module(module)
                random.setstate(others[0])
                np.random.set_state(others[1])
                module.default_generator.manual_seed(self._latest)

            spec.loader.exec_module = run_and_seed  # type: ignore[method-assign]
        return spec
