"""Checks of arguments, which raise `TypeError` or `ValueError` and name the argument."""

import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from feedline._base.arrays import bfloat16, is_number_type

COMPRESSIONS = ("gzip", "zlib", "zstd")
_LARGEST = 2**62  # leaves the core room to count on in 64 bits


# A worker process puts its seeded generator here, so that ops inside callables repeat too.
random_bytes: Callable[[int], bytes] = os.urandom


def integer(name: str, value: Any, least: int = 0, most: int = _LARGEST) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    if number > most:
        raise ValueError(f"{name} must be at most {most}, got {number}")
    return number


def optional_integer(name: str, value: Any, least: int = 0, most: int = _LARGEST) -> int | None:
    return None if value is None else integer(name, value, least, most)


def optional_seed(value: Any) -> int | None:
    """Any integer that fits in 64 bits, signed or not."""
    return None if value is None else integer("seed", value, -(2**63), 2**64 - 1) % 2**64


def seed_or_random(value: Any) -> int:
    seed = optional_seed(value)
    return int.from_bytes(random_bytes(8), "little") if seed is None else seed


def choice(name: str, value: Any, allowed: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {value!r}")
    return value


def function(name: str, value: Any) -> None:
    if not callable(value):
        raise TypeError(f"{name} must be callable, got {type(value).__name__}")


def key_path(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, such as 'a/b' or '0', got {value!r}")
    return value


def key_paths(name: str, value: Any) -> tuple[str, ...]:
    """One key, or a list of them. A set is sorted, since its order differs between processes."""
    if isinstance(value, set | frozenset):
        return tuple(sorted(key_path(name, key) for key in value))
    several = isinstance(value, list | tuple)
    return tuple(key_path(name, key) for key in (value if several else [value]))


def selected_keys(select: Any) -> tuple[str, ...]:
    """The key paths of a source's `select`; none where it selects everything."""
    keys = () if select is None else key_paths("select", select)
    if select is not None and not keys:
        raise ValueError("select is empty; None selects everything")
    return keys


def dimensions(name: str, value: Any, least: int = 0) -> tuple[int, ...]:
    """A shape; a bare integer is a shape of one axis."""
    dims = value if isinstance(value, Iterable) else [value]
    return tuple(integer(f"each size in {name}", dim, least) for dim in dims)


def dtype_name(value: Any, name: str = "dtype") -> str:
    """NumPy's name for a type of numbers or bools, or "string"."""
    if value is bytes or value is str or (isinstance(value, str) and value == "string"):
        return "string"
    if isinstance(value, str) and value == "bfloat16":
        value = bfloat16()
    try:
        dtype = None if value is None else np.dtype(value)
    except (TypeError, ValueError):
        dtype = None
    if dtype is None or not is_number_type(dtype) or not dtype.isnative:
        raise TypeError(
            f"{name} must be a bool, integer, float or complex type, or 'string'; got {value!r}"
        )
    return str(dtype.name)


def compression_name(value: Any, *, allow_auto: bool) -> str:
    """Gives "none", "gzip", "zlib", "zstd" or "auto"."""
    if value is None or value == "":
        return "none"
    allowed = (*COMPRESSIONS, "auto") if allow_auto else COMPRESSIONS
    if not isinstance(value, str) or value.lower() not in allowed:
        raise ValueError(f"compression must be None or one of {allowed}, got {value!r}")
    return value.lower()


def share(index: Any, count: Any) -> tuple[int, int]:
    """A rank's index, and the number of ranks."""
    ranks = integer("count", count, 1)
    return integer("index", index, 0, ranks - 1), ranks
