"""TFRecord files, whose elements are the payloads."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from feedline import _native
from feedline._io.files import Match
from feedline._records.readers import TFRecordReader
from feedline._sources.survey import FILES_AT_ONCE, Survey, read_matches, survey
from feedline._stream import Stream
from feedline.cli._formats import specs
from feedline.cli._formats.base import Format, Scan, Workload
from feedline.cli._json_records import Formatter


class TFRecords(Format):
    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        return read_matches(files, TFRecordReader(), cycle_length, num_epochs)

    def survey(
        self, elements: Stream, most: int, most_bytes: int, advance: Callable[[int], object]
    ) -> Survey:
        return survey(elements, most, most_bytes, advance)

    def features(self, element: Any) -> dict[str, NDArray[Any]]:
        """Of a feature list, the first step."""
        _, _, features, lists = _native.contents_of(element)
        return {**features, **{key: steps[0] for key, steps in lists.items() if steps}}

    def json_lines(self, elements: Iterable[Any]) -> Iterator[str]:
        formatter = Formatter()
        return (json.dumps(formatter.record(payload), allow_nan=False) for payload in elements)

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        return _native.count_tfrecords(path, progress)

    def verify(
        self, path: str, progress: _native.ScanProgress, rescued: _native.Writer | None = None
    ) -> Scan:
        return _native.check_records(path, progress, TFRecordReader()._format, None, rescued)

    def reading_code(self, argument: str, files: Sequence[Match], found: Survey) -> list[str]:
        stream = f"stream = fl.read_tfrecords({argument})"
        lines = specs.remarks_on_mixed_kinds(found)
        parses = found.examples >= found.payloads["other"] and bool(found.features or found.lists)
        if parses and found.features.keys() & found.lists.keys():
            lines.append("# The context and the feature lists share a key, so they stay two dicts.")
            stream += ".map(fl.parse_single_sequence_example)"
        elif parses and lines:
            lines.append("# Without a spec, each feature is a flat array of its own kind.")
            stream += ".parse_sequence_example()" if found.lists else ".parse_example()"
        elif parses and found.lists:
            lines += specs.remarks_on_later_records(found)
            lines += specs.as_code("context", found.feature_specs())
            lines += specs.as_code("lists", found.list_specs())
            stream += ".parse_sequence_example(context, lists)"
        elif parses:
            lines += specs.remarks_on_later_records(found)
            lines += specs.as_code("features", found.feature_specs())
            stream += ".parse_example(features)"
        elif found.payloads["other"]:
            lines.append(
                "# The records are not Examples. Parse their bytes with .map(your_parser)."
            )
        if parses and found.payloads["other"]:
            lines.append("# Some records are not Examples. They are skipped, and logged.")
        if found.skipped or (parses and found.payloads["other"]):
            stream += ".skip_errors()"
        return [*lines, stream]

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        records = self.read(files, num_epochs=None)
        if found.payloads["other"]:
            return Workload(records, [], bool(found.lists))
        features, images = specs.lenient_with_images(found)
        if not found.lists:
            return Workload(records.parse_example(features), images, False)
        lists = specs.lenient(found.list_specs(), found)
        return Workload(records.parse_sequence_example(features, lists), images, True)
