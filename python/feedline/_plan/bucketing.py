"""The arguments of `bucket_by_length` that decide which rows share a batch."""

import itertools
import numbers
from collections.abc import Iterable
from typing import Any

from feedline._base import arguments as check


def checked_boundaries(value: Any, are_padded_to: bool) -> tuple[float, ...]:
    given = value if isinstance(value, Iterable) else [value]
    boundaries = tuple(_length("each of boundaries", one) for one in given)
    if any(low >= high for low, high in itertools.pairwise(boundaries)):
        raise ValueError(f"boundaries must rise, got {list(boundaries)}")
    if are_padded_to and any(one % 1 for one in boundaries):
        raise ValueError(f"pad_to_boundary needs whole boundaries, got {list(boundaries)}")
    return boundaries


def checked_sizes(value: Any, buckets: int, multiple: int) -> tuple[int, ...]:
    """One for each bucket, or none if `value` is None."""
    if value is None:
        return ()
    sizes = check.dimensions("batch_sizes", value, least=1)
    if not isinstance(value, Iterable):
        sizes *= buckets
    if len(sizes) != buckets:
        raise ValueError(f"batch_sizes must have {buckets} sizes, got {len(sizes)}")
    if any(size % multiple for size in sizes):
        raise ValueError(f"batch_sizes must divide by multiple_of={multiple}, got {list(sizes)}")
    return sizes


def checked_max_total(value: Any, multiple: int, padded_to: tuple[float, ...]) -> float | None:
    """`padded_to` has the boundaries, if sequences are padded to them."""
    if value is None:
        return None
    total = _length("max_total", value)
    if total == 0:
        raise ValueError("max_total must be above 0")
    if padded_to and (least := multiple * (padded_to[-1] - 1)) > total:
        raise ValueError(
            f"max_total must be at least {least} for pad_to_boundary with a boundary of "
            f"{padded_to[-1]} and multiple_of={multiple}, got {total}"
        )
    return total


def _length(name: str, value: Any) -> float:
    if hasattr(value, "__index__"):
        return check.integer(name, value)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not 0 <= (length := float(value)) <= 2**62:
        raise ValueError(f"{name} must be from 0 to 2**62, got {length}")
    return length
