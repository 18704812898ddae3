"""Checks the arguments of the image ops, and puts them in the form that the core takes."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from feedline import _native
from feedline._base import arguments as check

WarpInterpolation = Literal["bilinear", "bicubic", "nearest"]
Interpolation = Literal["bilinear", "bicubic", "nearest", "lanczos"]
Fill = float | Sequence[float]


def as_items(value: object) -> list[Any]:
    """The items of a list, tuple or array; anything else is a single item."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    return list(value) if isinstance(value, list | tuple) else [value]


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must hold numbers, got {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must lie from {low} to {high}, got {value!r}")
    return float(value)


def numbers(
    name: str, value: object, low: float = -math.inf, high: float = math.inf
) -> list[float]:
    """One number or several."""
    if not (items := as_items(value)):
        raise ValueError(f"{name} must hold at least one number")
    return [number(name, item, low, high) for item in items]


def interval(name: str, value: object, low: float, high: float = math.inf) -> tuple[float, float]:
    ends = [number(name, end, low, high) for end in as_items(value)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"{name} must be a pair (least, most), got {value!r}")
    return ends[0], ends[1]


def positive_interval(name: str, value: object, high: float = math.inf) -> tuple[float, float]:
    ends = interval(name, value, 0, high)
    if ends[0] == 0:
        raise ValueError(f"{name} must be above 0, got {value!r}")
    return ends


def angles(name: str, value: object) -> tuple[float, float]:
    """A range of degrees, where a single number x stands for -x to x."""
    if len(items := as_items(value)) != 1:
        return interval(name, value, -math.inf)
    most = number(name, items[0], 0)
    return -most, most


def interpolation(name: str, allowed: Any = Interpolation) -> _native.Interpolation:
    return _native.Interpolation[check.choice("interpolation", name, get_args(allowed))]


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
