"""Seeding the global generators of a worker process, which other libraries' transforms use."""

import importlib.util
import random
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from feedline._base import arguments


class GlobalSeeder:
    """It is also an import hook, since a callable may import PyTorch after it has been seeded."""

    def __init__(self) -> None:
        self._latest = 0
        arguments.random_bytes = random.randbytes
        sys.meta_path.insert(0, self)

    def seed(self, seed: int) -> None:
        self._latest = seed
        random.seed(seed)
        # Both of the others have Python's algorithm, and must not repeat its numbers.
        np.random.seed([seed >> 32, seed & 0xFFFFFFFF, 1])
        if (torch := sys.modules.get("torch")) is not None:
            torch.default_generator.manual_seed(seed)  # `torch.manual_seed` also looks for GPUs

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
