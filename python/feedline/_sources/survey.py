"""Finding out what records hold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline import _native
from feedline._base import arguments as check
from feedline._base.text import without_credentials
from feedline._io.files import Files, Match, match_files
from feedline._io.storage import StorageOptions
from feedline._records.features import (
    FeatureSpec,
    FixedLenFeature,
    FixedLenSequenceFeature,
    VarLenFeature,
)
from feedline._records.readers import Reader, TFRecordReader
from feedline._sources.files import names_of
from feedline._sources.rows import epoch_options
from feedline._stream import Stream
from feedline.errors import InvalidArgumentError

PAYLOADS = ("Example", "SequenceExample", "other")  # as the core's `Payload`
FILES_AT_ONCE = 16
_RECORDS_AT_ONCE = 8  # few, since one may be an episode of a hundred megabytes


class Span(NamedTuple):
    """The least and the most of `seen` counts."""

    seen: int
    least: int
    most: int


@dataclass(frozen=True)
class Tally:
    """One feature, over all records; or one feature list, over all its steps."""

    kinds: list[str]
    lengths: Span  # where it has values
    steps: Span  # of a feature list, where the record has it
    empty: int
    no_kind: int
    sample: Any

    @property
    def present(self) -> int:
        """How often the key occurs, with or without values."""
        return self.lengths.seen + self.empty + self.no_kind

    @property
    def dtype(self) -> str:
        return self.kinds[0] if self.kinds else "string"  # any would do where there are no values

    def shape(self) -> list[int] | None:
        """None unless it has the same number of values wherever it occurs."""
        _, least, most = self.lengths
        if self.empty or self.no_kind or least != most or most == 0:
            return None
        return [] if most == 1 else [most]


@dataclass(frozen=True)
class Survey:
    payloads: dict[str, int]
    record_bytes: Span
    features: dict[str, Tally]
    lists: dict[str, Tally]
    skipped: int
    partial: bool  # it stopped at a limit, so there may be more records

    @property
    def examples(self) -> int:
        """The records that have features."""
        return sum(self.payloads.values()) - self.payloads["other"]

    def feature_specs(self) -> dict[str, FeatureSpec]:
        """Leaves out the features of several kinds, which no spec parses."""
        return {
            key: FixedLenFeature(shape, tally.dtype)
            if (shape := tally.shape()) is not None and tally.lengths.seen == self.examples
            else VarLenFeature(tally.dtype)
            for key, tally in self.features.items()
            if len(tally.kinds) < 2
        }

    def list_specs(self) -> dict[str, FeatureSpec]:
        return {
            key: FixedLenSequenceFeature(shape, tally.dtype, tally.steps.seen < self.examples)
            if (shape := tally.shape()) is not None
            else VarLenFeature(tally.dtype)
            for key, tally in self.lists.items()
            if len(tally.kinds) < 2
        }


def read_matches(
    matches: Sequence[Match],
    reader: Reader,
    cycle_length: int = FILES_AT_ONCE,
    num_epochs: int | None = 1,
) -> Stream:
    """As `read_tfrecords`, which would look up each name again: behind a URL, a round trip."""
    names = names_of(matches, epoch_options(num_epochs, shuffle=False, seed=0))
    return names.read(reader, cycle_length=cycle_length)


def survey(
    records: Stream,
    most_records: int,
    most_bytes: float = math.inf,
    advance: Callable[[int], object] = lambda size: None,
) -> Survey:
    """Tallies a stream of payloads, up to either limit. `advance` hears of the bytes that go by."""
    tallies, total = _native.Survey(), 0
    with records.take(most_records).batch(_RECORDS_AT_ONCE).start() as feed:
        for batch in feed:
            advance(size := tallies.add(batch))
            if (total := total + size) >= most_bytes:
                break
        skipped = feed.stats().skipped
    payloads, sizes, features, lists = tallies.result()
    counts = dict(zip(PAYLOADS, payloads, strict=True))
    partial = total >= most_bytes or sum(payloads) == most_records
    return Survey(counts, Span(*sizes), _tallies(features), _tallies(lists), skipped, partial)


def infer_features(
    files: Files, *, max_records: int = 1000, storage_options: StorageOptions = None
) -> dict[str, FeatureSpec]:
    """A spec for `parse_example` that parses the first `max_records`, taken from 16 files in turn.

    A feature with the same number of values in every record is a `FixedLenFeature`. One that varies
    or is ever missing (no key, no kind or an empty list) is a `VarLenFeature`.

    Args:
        files: A path, glob or URL, or a list of them.
        max_records: How many to look at.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Raises:
        InvalidArgumentError: If the records are not Examples, or a feature changes its kind.

    Examples:
        >>> with fl.ShardedWriter("train", num_shards=1) as writer:
        ...     writer.write_batch({"ids": [[1], [2, 3]]})
        >>> fl.infer_features("train-*")
        {'ids': VarLenFeature(dtype='int64')}
    """
    most = check.integer("max_records", max_records, 1)
    matches = match_files(files, storage_options)
    found = survey(read_matches(matches, TFRecordReader()), most)
    path = without_credentials(matches[0].name) if len(matches) == 1 else None
    if other := found.payloads["other"]:
        message = f"{other} of {found.record_bytes.seen} records are not Examples"
        raise InvalidArgumentError(message, path=path)
    if found.lists:
        raise InvalidArgumentError(
            "the records are SequenceExamples: parse_sequence_example() needs no spec, "
            "and `feedline inspect` prints one",
            path=path,
        )
    for key, tally in found.features.items():
        if len(tally.kinds) > 1:
            message = f"the feature holds {' and '.join(tally.kinds)} values, so no spec parses it"
            raise InvalidArgumentError(message, path=path, key=key)
    specs = found.feature_specs()
    for spec in specs.values():
        spec._mark_as_inferred()
    return specs


def _tallies(native: dict[str, Any]) -> dict[str, Tally]:
    return {
        key: Tally(kinds, Span(*lengths), Span(*steps), *rest)
        for key, (kinds, lengths, steps, *rest) in native.items()
    }
