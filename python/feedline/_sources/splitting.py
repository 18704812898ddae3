"""Dividing data into parts, such as for training and for validation."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from feedline import _native
from feedline._base import arguments as check
from feedline._plan.node import Node
from feedline._plan.stages.split import Part, longer_names_in
from feedline._sources.datasets import TableRows, table_of
from feedline._sources.row_set import RowSet
from feedline._stream import Stream


@overload
def split(data: Stream, fractions: Sequence[float], *, seed: int) -> list[Stream]: ...
@overload
def split(data: Any, fractions: Sequence[float], *, seed: int) -> list[Any]: ...


def split(data: Any, fractions: Sequence[float], *, seed: int) -> list[Any]:
    """Disjoint parts that together are `data`, and are the same in each epoch and process.

    Args:
        data: Anything that `from_rows` takes, which gives row sets of exact sizes. Or a stream,
            which gives streams: each record goes by a hash of its file's base name and its number.
            Where files have the same base name, their paths below their common folder count.
        fractions: The share of each part. They must add up to 1.
        seed: Fixes the parts. Keep it for as long as they are to stay apart.

    Examples:
        >>> train, validation = fl.split(np.arange(10), [0.8, 0.2], seed=0)
        >>> len(train), len(validation)
        (8, 2)
    """
    key = check.optional_seed(seed)
    if key is None:
        raise TypeError("seed must be an integer, or the parts would differ from run to run")
    bounds = _bounds(fractions)
    if isinstance(data, Stream):
        return _split_stream(data, bounds, key)
    rows = data if isinstance(data, RowSet) else TableRows(table_of(data))
    cuts = [round(bound * len(rows)) for bound in bounds]
    return [_part(rows, key, begin, end) for begin, end in itertools.pairwise(cuts)]


def _part(rows: RowSet[Any], seed: int, begin: int, end: int) -> RowSet[Any]:
    """The rows that a shuffle would put from `begin` to `end`, in their own order."""
    positions = _native.permutation(len(rows), seed, begin, end)
    positions.sort()
    return rows._view_at(positions)


def _bounds(fractions: Sequence[float]) -> list[float]:
    if isinstance(fractions, str | bytes | dict | set) or not np.iterable(fractions):
        raise TypeError(f"fractions must be a list such as [0.9, 0.1], got {fractions!r}")
    shares = list(map(float, fractions))
    if not (all(share >= 0 for share in shares) and math.isclose(sum(shares), 1, abs_tol=1e-6)):
        raise ValueError(f"fractions must be 0 or more, and add up to 1; got {shares}")
    return [min(math.fsum(shares[:count]), 1.0) for count in range(len(shares))] + [1.0]


def _split_stream(stream: Stream, bounds: list[float], seed: int) -> list[Stream]:
    if not stream._node.traits.has_origins:
        raise ValueError(
            "split goes by the record that each element came from, so it cannot follow a "
            "generator, a queue, or a stage that joins records, such as batch or pack"
        )
    for earlier in stream._node.stages():
        if isinstance(earlier, Part) and earlier.seed == seed:
            seed = _native.derive_seed(seed, 1)  # or the same hash would choose again
    names = longer_names_in(stream._node)
    parts = (Part(low, high, seed, names) for low, high in itertools.pairwise(bounds))
    return [Stream(Node(part, stream._node)) for part in parts]
