"""What the commands need of a kind of file."""

import abc
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from feedline import _native
from feedline._io.files import Match
from feedline._sources.survey import FILES_AT_ONCE, Survey
from feedline._stream import Stream
from feedline.cli import _dicts

# The sound records; and the record, offset, end and reason of each damage.
Scan = tuple[int, list[Any]]


class Workload(NamedTuple):
    """What `bench` batches."""

    stream: Stream
    images: list[str]  # the keys to decode and crop
    dynamic_pad: bool


class Format(abc.ABC):
    """By default the elements are dicts."""

    noun = "record"

    @abc.abstractmethod
    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        """The elements, which the methods below take."""

    def survey(
        self, elements: Stream, most: int, most_bytes: int, advance: Callable[[int], object]
    ) -> Survey:
        """Tallies up to either limit. `advance` hears of the bytes that go by."""
        return _dicts.survey(elements, self.noun, self.features, most, most_bytes, advance)

    def features(self, element: Any) -> dict[str, NDArray[Any]]:
        """A flat array for each key path."""
        return dict(_dicts.flat_features(element))

    def head(self, files: Sequence[Match], most: int | None) -> Generator[str, None, None]:
        """The first elements as lines of JSON, in ASCII."""
        elements = self.read(files, cycle_length=1)
        with (elements if most is None else elements.take(most)).start() as feed:
            yield from self.json_lines(feed)

    def json_lines(self, elements: Iterable[Any]) -> Iterator[str]:
        return (json.dumps(_dicts.to_json(element)) for element in elements)

    @abc.abstractmethod
    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        """Reads as little as it can."""

    @abc.abstractmethod
    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        """Tests all that the format lets be tested."""

    @abc.abstractmethod
    def reading_code(self, argument: str, files: Sequence[Match], found: Survey) -> list[str]:
        """Lines of Python that define `stream`, which lacks no key. `argument` names the files."""

    @abc.abstractmethod
    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        """An endless stream that parses all it can."""
