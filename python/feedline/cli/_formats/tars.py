"""WebDataset's tar files, whose elements are the decoded samples."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from feedline import _native, errors
from feedline._io.files import Match
from feedline._sources.rows import from_rows
from feedline._sources.survey import FILES_AT_ONCE, Survey, read_matches
from feedline._sources.webdataset import KEY, TarReader, checked_choices, parse_samples
from feedline._stream import Stream
from feedline.cli._formats.base import Format, Scan, Workload
from feedline.cli._images import image_keys
from feedline.cli._media_kinds import KINDS

_SAMPLES_PROBED = 8


class Tars(Format):
    noun = "sample"

    def read(
        self, files: Sequence[Match], cycle_length: int = FILES_AT_ONCE, num_epochs: int | None = 1
    ) -> Stream:
        records = read_matches(files, TarReader(), cycle_length, num_epochs)
        return parse_samples(records, decode=_decodes(files[0]))

    def count(self, path: str, progress: _native.ScanProgress) -> Scan:
        only_keys = _native.SampleParser((), False)
        return _native.check_records(path, progress, only_keys.format(), None, None)

    def verify(self, path: str, progress: _native.ScanProgress) -> Scan:
        parser = _native.SampleParser(None, _decodes(Match(path, 0)))
        return _native.check_records(path, progress, parser.format(), parser, None)

    def reading_code(self, argument: str, files: Sequence[Match], found: Survey) -> list[str]:
        choices, rare = _common_fields(found)
        lines = [
            f"# Only some samples have {field!r}; to batch, select the others." for field in rare
        ]
        arguments = [argument]
        select = {key: ";".join(fields) for key, fields in choices.items()}
        # `select` drops what it does not name, and gives some characters a meaning.
        if (
            select
            and not rare
            and not found.partial
            and dict(checked_choices(select) or ()) == choices
        ):
            arguments.append(f"select={select!r}")
        if not _decodes(files[0]):
            lines.append("# A field is not what its ending suggests, so all stay bytes.")
            arguments.append("decode=False")
        stream = f"stream = fl.read_webdataset({', '.join(arguments)})"
        return [*lines, stream + (".skip_errors()" if found.skipped else "")]

    def workload(self, files: Sequence[Match], found: Survey) -> Workload:
        choices = tuple((_common_fields(found)[0] or {"key": (KEY,)}).items())
        records = read_matches(files, TarReader(choices), num_epochs=None)
        images = [key for key, fields in choices if fields[0] in image_keys(found)]
        return Workload(parse_samples(records, choices, _decodes(files[0])), images, True)


def _decodes(file: Match) -> bool:
    """False if the first samples are all sound, and none decodes, as when an "id" is text."""
    if Path(file.name).is_fifo():  # it cannot be read twice
        return True
    try:
        records = list(read_matches([file], TarReader(), 1).take(_SAMPLES_PROBED))
    except errors.Error:  # the command will come to it in its turn
        return True
    for record in records:
        with contextlib.suppress(errors.Error):
            return bool(list(parse_samples(from_rows([record]))))
    return not records


def _common_fields(found: Survey) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """The keys that every sample can give, with their fields; and the fields that those leave out.

    Images, sounds or videos of several formats become one key, if together they are in all samples.
    """
    counts = {key: one.present for key, one in found.features.items() if key != KEY}
    choices: dict[str, tuple[str, ...]] = {
        field: (field,) for field, count in counts.items() if count == found.examples
    }
    media = {kind.key: kind.keys_in(found) for kind in KINDS}
    for key, of_kind in {"image": image_keys(found), **media}.items():
        formats = tuple(field for field in of_kind if field not in choices)
        if formats and sum(counts[field] for field in formats) == found.examples:
            choices.setdefault(key, formats)
    chosen = {field for fields in choices.values() for field in fields}
    return choices, [field for field in counts if field not in chosen]
