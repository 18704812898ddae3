"""Files of JSON lines, whose elements are the lines."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from feedline import _native
from feedline._io.files import Match
from feedline._sources.lines import LineReader
from feedline._sources.survey import FILES_AT_ONCE, Survey, Tally, read_matches
from feedline._stream import Stream
from feedline.cli._dicts import flat_features
from feedline.cli._formats import specs
from feedline.cli._formats.base import Format, Scan, Workload

# What the dtypes of `_native.json_features` mean, where that is not their name.
_NO_VALUES, _IRREGULAR = "float64", "bool"


class JsonLines(Format):
    noun = "line"

    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        return read_matches(files, LineReader(), cycle_length, num_epochs).map(_checked)

    def survey(
        self, elements: Stream, most: int, most_bytes: int, advance: Callable[[int], object]
    ) -> Survey:
        found = super().survey(elements, most, most_bytes, advance)
        tallies = {
            key: _with_one_kind(tally)
            for key, tally in found.features.items()
            if tally.kinds != [_NO_VALUES] or not _is_parent(key, found)
        }
        return dataclasses.replace(found, features=tallies)

    def features(self, element: Any) -> dict[str, NDArray[Any]]:
        return dict(flat_features(_native.json_features(element)))

    def json_lines(self, elements: Iterable[Any]) -> Iterator[str]:
        # Outside a string, JSON is all ASCII; inside one, any character may be escaped.
        return (_escaped(line.decode("utf-8-sig").strip()) for line in elements)

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        return _native.check_records(path, progress, _LINES, None, None)

    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        return _native.check_records(path, progress, _LINES, _ONLY_SYNTAX, None)

    def reading_code(self, files: str, found: Survey) -> list[str]:
        stream = f"stream = fl.read_lines({files}).parse_json(features)"
        return [
            *specs.remarks_on_mixed_kinds(found),
            *specs.remarks_on_later_records(found),
            *specs.as_code("features", found.feature_specs()),
            stream + (".skip_errors()" if found.skipped else ""),
        ]

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        features, images = specs.lenient_with_images(found)
        lines = read_matches(files, LineReader(), num_epochs=None)
        return Workload(lines.parse_json(features), images, False)


_LINES = _native.text_line_format(0, inflate=True, skip_blank=True)
_ONLY_SYNTAX = _native.json_parser([])


def _checked(line: str) -> bytes:
    _native.json_features(encoded := line.encode())
    return encoded


def _escaped(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = text.replace("\t", " ").replace("\r", " ")  # which are raw only between values
    return "".join(
        c if " " <= c <= "~" else json.dumps(c)[1:-1].replace("\x7f", r"\u007f") for c in text
    )


def _is_parent(key: str, found: Survey) -> bool:
    """Whether it is an object wherever it is not null."""
    return any(other.startswith(f"{key}/") for other in found.features)


def _with_one_kind(tally: Tally) -> Tally:
    """Integers beside floats are floats, and an empty list fits any kind."""
    kinds = set(tally.kinds) - {_NO_VALUES}
    if "float32" in kinds:
        kinds.discard("int64")
    if _IRREGULAR in kinds:
        kinds = kinds - {_IRREGULAR} | {"uneven", "mixed"}
    return dataclasses.replace(tally, kinds=sorted(kinds))
