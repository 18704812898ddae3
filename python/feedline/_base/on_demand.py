"""Public names that are imported on first use, so that a job's first batch comes sooner."""

import importlib
import sys
from collections.abc import Callable
from typing import Any


def import_on_demand(
    package: str, *modules: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of `package`.

    A name of its `__all__` is looked for in each of its `modules` in turn, so list the cheap and
    the much used ones first.
    """
    namespace = vars(sys.modules[package])

    def find(name: str) -> Any:
        for module in modules if name in namespace["__all__"] else ():
            names = vars(importlib.import_module(f"{package}.{module}"))
            if name in names:
                return namespace.setdefault(name, names[name])
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*namespace, *namespace["__all__"]})
