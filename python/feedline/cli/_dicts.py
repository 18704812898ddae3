"""Elements that are dicts, such as a tar's samples or a table's rows: their tallies and JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._base.ragged import Ragged
from feedline._sources.survey import Span, Survey, Tally
from feedline._stream import Stream
from feedline.cli._json_values import string_to_json

_SAMPLE_VALUES = 32


def flat_features(value: Any, key: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Each key path, with its values as a flat array. Text is encoded, as in an Example."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flat_features(inner, f"{key}/{name}" if key else name)
    elif isinstance(value, Ragged):
        yield from flat_features(value.values, key)
    elif isinstance(value, bytes | str) or value.dtype == object:
        yield key, np.array(list(map(_encoded, np.asarray(value, object).flat)), object)
    else:
        yield key, np.ravel(value)


def _encoded(string: bytes | str) -> bytes:
    return string.encode(errors="surrogateescape") if isinstance(string, str) else string


def to_json(value: Any) -> Any:
    """Arrays become nested lists, and a complex number its two parts."""
    if isinstance(value, dict):
        return {key: to_json(inner) for key, inner in value.items()}
    if isinstance(value, bytes | str):
        return string_to_json(_encoded(value))
    if isinstance(value, Ragged) or value.dtype == object:
        return list(map(to_json, value))
    return (np.stack([value.real, value.imag], -1) if value.dtype.kind == "c" else value).tolist()


def survey(
    elements: Stream,
    noun: str,
    features: Callable[[Any], dict[str, NDArray[Any]]],
    most: int,
    most_bytes: int,
    advance: Callable[[int], object],
) -> Survey:
    """Tallies the `features` of each element, up to either limit."""
    tallies: dict[str, _Tallying] = defaultdict(_Tallying)
    sizes: list[int] = []
    total = 0
    with elements.take(most).start() as feed:
        for element in feed:
            size = sum(tallies[key].add(values) for key, values in features(element).items())
            sizes.append(size := len(element) if isinstance(element, bytes) else size)
            advance(size)
            if (total := total + size) >= most_bytes:
                break
        skipped = feed.stats().skipped
    results = {key: tallies[key].result() for key in sorted(tallies)}
    partial = total >= most_bytes or len(sizes) == most
    return Survey({noun: len(sizes), "other": 0}, _span(sizes), results, {}, skipped, partial)


@dataclass
class _Tallying:
    dtypes: set[np.dtype[Any]] = field(default_factory=set)
    lengths: list[int] = field(default_factory=list)  # where it has values
    empty: int = 0
    sample: NDArray[Any] = field(default_factory=lambda: np.empty(0))

    def add(self, values: NDArray[Any]) -> int:
        """Returns their size in bytes."""
        self.dtypes.add(values.dtype)
        if not len(values):
            self.empty += 1
            return 0
        if not self.lengths:
            self.sample = values[:_SAMPLE_VALUES]
        self.lengths.append(len(values))
        return sum(map(len, values)) if values.dtype.hasobject else values.nbytes

    def result(self) -> Tally:
        kinds = sorted("string" if dtype.hasobject else dtype.name for dtype in self.dtypes)
        return Tally(kinds, _span(self.lengths), _span([]), self.empty, 0, self.sample)


def _span(counts: list[int]) -> Span:
    return Span(len(counts), min(counts, default=0), max(counts, default=0))
