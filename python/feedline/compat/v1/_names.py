"""The error for a TensorFlow name that is not here."""

from collections.abc import Callable
from typing import NoReturn


def refuse_other_names(namespace: str) -> Callable[[str], NoReturn]:
    """Makes a module's `__getattr__`."""

    def refuse(name: str) -> NoReturn:
        raise AttributeError(
            f"{namespace}.{name} is not part of feedline.compat.v1, which runs only the input half"
            " of a TensorFlow 1 program and is no model library. docs/tensorflow.md lists its names"
        )

    return refuse
