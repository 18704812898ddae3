"""Values nested in lists, tuples and dicts."""

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(fn: Callable[[Any], Any], structure: Any) -> Any:
    """The same containers around `fn(leaf)`. A dict's keys are visited in sorted order."""
    if isinstance(structure, dict):
        mapped = structure.copy()
        mapped.update({key: map_leaves(fn, structure[key]) for key in sorted(structure, key=str)})
        return mapped
    if isinstance(structure, list | tuple):
        items = [map_leaves(fn, item) for item in structure]
        return type(structure)(*items) if hasattr(structure, "_fields") else type(structure)(items)
    return fn(structure)


def leaves(structure: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, structure)
    return found


def with_leaves(structure: Any, new_leaves: Iterable[Any]) -> Any:
    remaining = iter(new_leaves)
    return map_leaves(lambda _: next(remaining), structure)
