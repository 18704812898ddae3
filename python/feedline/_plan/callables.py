"""Users' functions, and the steps that call them on the threads or in worker processes."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from feedline import _native
from feedline._plan.builder import Builder

Function = Callable[..., Any]


def name_of(function: Function) -> str:
    """What people call an op or a callable."""
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def call_with_generator(function: Function, value: Any, seed: int) -> Any:
    return function(value, np.random.Generator(np.random.PCG64(seed)))


def is_kept(predicate: Function, element: Any) -> bool:
    return bool(predicate(element))


def children_of(function: Callable[[Any], Any], element: Any) -> Iterable[Any]:
    """A list or a tuple if the children exist already, and otherwise an iterator."""
    children = function(element)
    if isinstance(children, dict | bytes | str):
        raise TypeError(
            "flat_map's function must give an iterable of elements, "
            f"not a {type(children).__name__}"
        )
    return children if type(children) in (list, tuple) else iter(children)  # type: ignore[no-any-return]


def process_step(
    builder: Builder,
    task: _native.RemoteTask,
    use: _native.TaskUse,
    meters: Sequence[_native.Meter],
    keys: Sequence[str] = ("",),
) -> _native.Step:
    """`meters` are the latest that were added to `builder`."""
    builder.labels[-len(meters) :] = [
        label._replace(in_processes=True) for label in builder.labels[-len(meters) :]
    ]
    return builder.described(_native.process_step(task, use, keys), meters, None)
