"""WebDataset's tar files, whose elements are the decoded samples."""

from collections.abc import Sequence

from feedline import _native
from feedline._io.files import Match
from feedline._sources.survey import FILES_AT_ONCE, Survey, read_matches
from feedline._sources.webdataset import KEY, TarReader, checked_choices, parse_samples
from feedline._stream import Stream
from feedline.cli._formats.base import Format, Scan, Workload
from feedline.cli._images import image_keys


class Tars(Format):
    noun = "sample"

    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        return parse_samples(read_matches(files, TarReader(), cycle_length, num_epochs))

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        only_keys = _native.SampleParser((), False)
        return _native.check_records(path, progress, only_keys.format(), None, None)

    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        parser = _native.SampleParser(None, True)
        return _native.check_records(path, progress, parser.format(), parser, None)

    def reading_code(self, files: str, found: Survey) -> list[str]:
        select, rare = _common_fields(found)
        lines = [f"# Only some samples have {field!r}." for field in rare]
        stream = f"stream = fl.read_webdataset({files}{f', select={select!r}' if select else ''})"
        return [*lines, stream + (".skip_errors()" if found.skipped else "")]

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        select, _ = _common_fields(found)
        choices = checked_choices(select or {"key": KEY})
        records = read_matches(files, TarReader(choices), num_epochs=None)
        images = [
            key for key, fields in select.items() if fields.split(";")[0] in image_keys(found)
        ]
        return Workload(parse_samples(records, choices), images, True)


def _common_fields(found: Survey) -> tuple[dict[str, str], list[str]]:
    """A `select` that every sample meets, and the fields that it leaves out.

    Images of several formats become one entry, if together they are in every sample.
    """
    counts = {key: one.present for key, one in found.features.items() if key != KEY}
    select = {field: field for field, count in counts.items() if count == found.examples}
    images = [field for field in image_keys(found) if field not in select]
    if images and sum(counts[field] for field in images) == found.examples:
        select.setdefault("image", ";".join(images))
    chosen = {field for fields in select.values() for field in fields.split(";")}
    return select, [field for field in counts if field not in chosen]
