"""A stream that draws from several others."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsFloat

from feedline._base import arguments as check
from feedline._plan.mix_node import Mix
from feedline._stream import Stream


def mix(
    streams: Iterable[Stream],
    weights: Sequence[float] | None = None,
    *,
    seed: int | None = None,
    stop: str = "first",
) -> Stream:
    """Draws each element from one of `streams`, by weight, until the "first" or "all" have ended.

    Without a seed it derives one from those of the streams that have one.
    """
    given = _list_of("streams", streams, Stream, "streams")
    if not given:
        raise ValueError("streams is empty")
    numbers = [1] * len(given) if weights is None else weights
    shares = tuple(map(float, _list_of("weights", numbers, SupportsFloat, "numbers")))
    if len(shares) != len(given):
        raise ValueError(f"weights must have {len(given)} numbers, got {len(shares)}")
    if min(shares) < 0 or not 0 < sum(shares) < math.inf:
        raise ValueError(
            f"weights must be 0 or more, with a finite sum above 0; got {list(shares)}"
        )
    inputs = tuple(one._unsplit("mix")[0] for one in given)
    until = check.choice("stop", stop, ("first", "all"))
    return Stream(Mix(inputs, shares, check.optional_seed(seed), until))


def _list_of(name: str, value: Any, kind: type, plural: str) -> list[Any]:
    """Refuses a set, whose order differs between processes, and a dict, which gives its keys."""
    if isinstance(value, Iterable) and not isinstance(value, Stream | set | frozenset | Mapping):
        items = list(value)
        if all(isinstance(item, kind) for item in items):
            return items
    raise TypeError(f"{name} must be a list of {plural}, got {value!r}")
