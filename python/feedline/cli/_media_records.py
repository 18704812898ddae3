"""The sounds and videos inside records: what `inspect` reports, and how `verify` tests them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from feedline import _native, errors
from feedline._io.files import Match
from feedline._sources.survey import Survey
from feedline.cli._console import counted
from feedline.cli._formats import TFRecords
from feedline.cli._formats.base import Scan
from feedline.cli._inputs import Inputs
from feedline.cli._media_kinds import KINDS, SOUNDS, VIDEOS, MediaKind, kind_of

_RECORDS_DESCRIBED = {SOUNDS: 1000, VIDEOS: 100}
_RECORDS_PROBED = 64


def describe_media(inputs: Inputs, found: Survey, kind: MediaKind) -> dict[str, dict[str, Any]]:
    """For each key with files of that kind, what those of the first records are like."""
    seen: dict[str, list[Any]] = {key: [] for key in kind.keys_in(found)}
    if not seen or not (files := _rereadable(inputs)):
        return {}
    records = inputs.format.read(files).skip_errors()
    for record in records.take(min(found.record_bytes.seen, _RECORDS_DESCRIBED[kind])):
        for key, value in _strings(inputs, record):
            if key in seen:
                seen[key].append(_facts_or_none(value, kind))
    return {key: _summary(facts, kind) for key, facts in seen.items()}


def media_text(summary: dict[str, Any], kind: MediaKind) -> str:
    parts = [counted(summary["files"], "file")]
    if summary["seconds"]:
        lengths = "..".join(dict.fromkeys(f"{one:.2f}" for one in summary["seconds"]))
        parts += ["/".join(summary["formats"]), *kind.text(summary), f"{lengths} s"]
    if summary["unreadable"]:
        parts.append(f"{summary['unreadable']:,} unreadable; run `feedline verify`")
    return ", ".join(parts)


def decoding_code(inputs: Inputs, found: Survey, reading: Sequence[str]) -> list[str]:
    """Lines that decode the media of the `stream` which the lines of `reading` define."""
    return [line for kind in KINDS for line in _code_for(kind, inputs, found, reading)]


def _code_for(kind: MediaKind, inputs: Inputs, found: Survey, reading: Sequence[str]) -> list[str]:
    keys = kind.keys_in(found)
    tallies = {key: found.features[key] for key in keys if key in found.features}
    everywhere = [key for key, one in tallies.items() if one.lengths == (found.examples, 1, 1)]
    is_parsed = not isinstance(inputs.format, TFRecords) or any(
        ".parse_example(features)" in line for line in reading
    )
    decoded = [_file_key(inputs, found, key) for key in everywhere if is_parsed]
    others = [key for key in keys if not is_parsed or key not in everywhere]
    if others and f"{kind.key!r}: {';'.join(others)!r}" in reading[-1]:  # as a tar's `select` does
        decoded, others = [*decoded, kind.key], []
    return [
        *(f"stream = stream.map({kind.code}, key={key!r})" for key in decoded),
        *(
            f"# Where a record has a {kind.noun} at {key!r}, {kind.code} reads it."
            for key in others
        ),
    ]


def verifier(inputs: Inputs) -> Callable[[str, _native.ScanProgress], Scan]:
    """The format's own `verify`. If the first records hold media, it also decodes them all."""
    files = {file.name: file for file in _rereadable(inputs)}
    if not (keys := _probe(inputs, list(files.values()))):
        return inputs.format.verify

    def verify(path: str, progress: _native.ScanProgress) -> Scan:
        records, damage = inputs.format.verify(path, progress)
        if not records or path not in files:
            return records, damage
        stream = inputs.format.read([files[path]])
        faults = []
        # Behind other damage, the records can no longer be numbered by counting.
        with (stream.skip_errors(None) if damage else stream).start(num_threads=1) as feed:
            for number, record in enumerate(feed):
                progress.add_bytes(0)  # raises once the command is interrupted
                if reason := _fault_of(inputs, record, keys):
                    faults.append((None if damage else number, None, None, reason))
        return records - len(faults), [*damage, *faults]

    return verify


def _rereadable(inputs: Inputs) -> list[Match]:
    return [file for file in inputs.files if file.size]


def _strings(inputs: Inputs, record: Any) -> Iterator[tuple[str, bytes]]:
    with contextlib.suppress(errors.Error):  # a record that is no Example has none
        for key, values in inputs.format.features(record).items():
            if values.dtype.hasobject:
                yield from ((key, value) for value in values)


def _probe(inputs: Inputs, files: Sequence[Match]) -> dict[str, MediaKind]:
    keys: dict[str, MediaKind] = {}
    if files:
        with contextlib.suppress(errors.Error):  # `verify` will come to it in its turn
            for record in inputs.format.read(files).take(_RECORDS_PROBED):
                for key, value in _strings(inputs, record):
                    if key not in keys and (kind := kind_of(value)):
                        keys[key] = kind
    return keys


def _fault_of(inputs: Inputs, record: Any, keys: dict[str, MediaKind]) -> str | None:
    for key, value in _strings(inputs, record):
        if kind := kind_of(value) or keys.get(key):
            try:
                kind.decode(value)
            except errors.FailedPreconditionError:  # a missing library is no fault of the record
                raise
            except errors.Error as error:
                return f"the {kind.noun} at {key!r} cannot be decoded: {error.args[0]}"
    return None


def _facts_or_none(data: bytes, kind: MediaKind) -> Any:
    with contextlib.suppress(errors.Error):
        return kind.facts(data)
    return None


def _summary(seen: Sequence[Any], kind: MediaKind) -> dict[str, Any]:
    known = [facts for facts in seen if facts]
    seconds = [facts.seconds for facts in known]
    return {
        "files": len(seen),
        "unreadable": len(seen) - len(known),
        "formats": sorted({facts.format for facts in known}),
        **kind.summary(known),
        "seconds": [min(seconds), max(seconds)] if seconds else [],
    }


def _file_key(inputs: Inputs, found: Survey, key: str) -> str:
    """Hugging Face keeps a file as {"bytes", "path"}, which is decoded as a whole."""
    parent = key.removesuffix("/bytes")
    is_nested = not isinstance(inputs.format, TFRecords) and f"{parent}/path" in found.features
    return parent if is_nested else key
