"""Files of JSON lines, whose elements are the lines."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from feedline import _native, errors
from feedline._io.files import Match
from feedline._sources.lines import LineReader
from feedline._sources.survey import FILES_AT_ONCE, Survey, Tally, read_matches
from feedline._stream import Stream
from feedline.cli._dicts import flat_features
from feedline.cli._formats import specs
from feedline.cli._formats.base import Format, Scan, Workload

# What the dtypes of `_native.json_features` mean, where that is not their name.
_NO_VALUES, _IRREGULAR = "float32", "bool"
_OTHER_NUMBER = {"int64": "float64", "float64": "int64"}
_LINES_AT_ONCE = 64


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

    def reading_code(self, argument: str, files: Sequence[Match], found: Survey) -> list[str]:
        features = self._specs_that_parse(files, found.feature_specs(), found)
        lines = [*specs.remarks_on_later_records(found), *specs.as_code("features", features)]
        stream = f"stream = fl.read_lines({argument})"
        if left_out := [key for key in found.features if key not in features]:
            whole = "line"
            while whole in found.features:
                whole += "_"
            lines += [
                f"# No spec parses {key!r}, so {whole!r} keeps the whole line." for key in left_out
            ]
            lines.append(f'{stream}.map(lambda line: {{{whole!r}: line, "$json": line}})')
            stream = 'stream = stream.parse_json(features, key="$json")'
        else:
            stream += ".parse_json(features)"
        return [*lines, stream + (".skip_errors()" if found.skipped else "")]

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        features, images = specs.lenient_with_images(found)
        features = self._specs_that_parse(files, features, found)
        lines = read_matches(files, LineReader(), num_epochs=None)
        return Workload(lines.parse_json(features), images, False)

    def _specs_that_parse(
        self, files: Sequence[Match], guessed: specs.Specs, found: Survey
    ) -> specs.Specs:
        """Tries them on the surveyed lines, since a tally does not see how lines differ in form.

        A number that fails gets the other dtype, and a key that fails again is left out.
        """
        features, retried = dict(guessed), set()
        lines = (
            self.read(files).skip_errors() if found.skipped else read_matches(files, LineReader())
        )
        while features and any(file.size for file in files):  # a pipe cannot be read twice
            try:
                for _ in (
                    lines.take(found.record_bytes.seen).parse_json(features).batch(_LINES_AT_ONCE)
                ):
                    pass
                break
            except errors.InvalidArgumentError as error:
                if (key := error.key or "") not in features:
                    return {}
            if key in retried or features[key].dtype not in _OTHER_NUMBER:
                del features[key]
            else:
                features[key] = dataclasses.replace(
                    features[key], dtype=_OTHER_NUMBER[features[key].dtype]
                )
                retried.add(key)
        return features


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
    if "float64" in kinds:
        kinds.discard("int64")
    if _IRREGULAR in kinds:
        kinds = kinds - {_IRREGULAR} | {"uneven", "mixed"}
    return dataclasses.replace(tally, kinds=sorted(kinds))
