"""Checks the arguments of the image ops, and puts them in the form that the core takes."""

import math
import numbers
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check


def as_items(value: object) -> list[Any]:
    """The items of a list, tuple or array; anything else is a single item."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    return list(value) if isinstance(value, list | tuple) else [value]


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must hold numbers, got {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must lie from {low} to {high}, got {value!r}")
    return float(value)


def interval(name: str, value: object, low: float, high: float = math.inf) -> tuple[float, float]:
    ends = [number(name, end, low, high) for end in as_items(value)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"{name} must be a pair (least, most), got {value!r}")
    return ends[0], ends[1]


def sides(name: str, value: object, least: int = 1) -> tuple[int, int]:
    """A pair of lengths in pixels, where a single one stands for both."""
    lengths = [check.integer(name, length, least) for length in as_items(value)]
    if len(lengths) not in (1, 2):
        raise ValueError(f"{name} must be an integer or a pair of them, got {value!r}")
    first, second = lengths[0], lengths[-1]
    if max(first, 1) * max(second, 1) > _native.MAX_PIXELS:
        raise ValueError(f"{name} {value!r} is over the limit of {_native.MAX_PIXELS} pixels")
    return first, second


def jitter(
    name: str, value: object, neutral: float, low: float, high: float
) -> tuple[float, float] | None:
    """The range of one colour change, or None if it would change nothing."""
    items = as_items(value)
    if len(items) == 1:
        spread = number(name, items[0], 0, high)
        ends = max(neutral - spread, low), neutral + spread
    else:
        ends = interval(name, value, low, high)
    return None if ends == (neutral, neutral) else ends
