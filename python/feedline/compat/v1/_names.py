"""TensorFlow's names: those that are not here, and arguments that have two."""

import importlib
from collections.abc import Callable
from typing import Any


def refuse_other_names(namespace: str, loaded_on_use: tuple[str, ...] = ()) -> Callable[[str], Any]:
    """Makes a module's `__getattr__`."""

    def refuse(name: str) -> Any:
        if name in loaded_on_use:
            return importlib.import_module(f"feedline.compat.v1.{name}")
        raise AttributeError(
            f"{namespace}.{name} is not part of feedline.compat.v1, which runs only the input half"
            " of a TensorFlow 1 program and is no model library. docs/tensorflow.md lists its names"
        )

    return refuse


def either(**spellings: Any) -> Any:
    """The value of an argument that also has an older name, or None if neither is given."""
    given = [value for value in spellings.values() if value is not None]
    if len(given) > 1:
        raise ValueError(f"give only one of {' and '.join(spellings)}")
    return given[0] if given else None
