"""The sounds inside records: what `inspect` reports of them, and how `verify` tests them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from feedline import _native, errors, ops
from feedline._io.files import Match
from feedline._sources.survey import Survey
from feedline.cli._console import counted
from feedline.cli._formats import TFRecords
from feedline.cli._formats.base import Scan
from feedline.cli._inputs import Inputs
from feedline.cli._sounds import SoundFacts, is_sound, sound_facts, sound_keys

_RECORDS_DESCRIBED = 1000
_RECORDS_PROBED = 64


def describe_sounds(inputs: Inputs, found: Survey) -> dict[str, dict[str, Any]]:
    """For each key with sounds, what those of the first records are like."""
    seen: dict[str, list[SoundFacts | None]] = {key: [] for key in sound_keys(found)}
    if not seen or not (files := _rereadable(inputs)):
        return {}
    records = inputs.format.read(files).skip_errors()
    for record in records.take(min(found.record_bytes.seen, _RECORDS_DESCRIBED)):
        for key, value in _strings(inputs, record):
            if key in seen:
                seen[key].append(_facts_or_none(value))
    return {key: _summary(facts) for key, facts in seen.items()}


def sounds_text(summary: dict[str, Any]) -> str:
    def listed(name: str) -> str:
        return "/".join(map(str, summary[name]))

    parts = [counted(summary["files"], "file")]
    if summary["seconds"]:
        channels = "mono" if summary["channels"] == [1] else f"{listed('channels')} channels"
        lengths = "..".join(dict.fromkeys(f"{one:.2f}" for one in summary["seconds"]))
        parts += [listed("formats"), f"{listed('rates')} Hz", channels, f"{lengths} s"]
    if summary["unreadable"]:
        parts.append(f"{summary['unreadable']:,} unreadable; run `feedline verify`")
    return ", ".join(parts)


def decoding_code(inputs: Inputs, found: Survey, reading: Sequence[str]) -> list[str]:
    """Lines that decode the sounds of the `stream` which the lines of `reading` define."""
    keys = sound_keys(found)
    tallies = {key: found.features[key] for key in keys if key in found.features}
    everywhere = [key for key, one in tallies.items() if one.lengths == (found.examples, 1, 1)]
    is_parsed = not isinstance(inputs.format, TFRecords) or any(
        ".parse_example(features)" in line for line in reading
    )
    decoded = [_file_key(inputs, found, key) for key in everywhere if is_parsed]
    others = [key for key in keys if not is_parsed or key not in everywhere]
    if others and f"'audio': {';'.join(others)!r}" in reading[-1]:  # a tar's `select` joins them
        decoded, others = [*decoded, "audio"], []
    return [
        *(f"stream = stream.map(fl.ops.DecodeAudio(), key={key!r})" for key in decoded),
        *(f"# Where a record has a sound at {key!r}, DecodeAudio reads it." for key in others),
    ]


def verifier(inputs: Inputs) -> Callable[[str, _native.ScanProgress], Scan]:
    """The format's own `verify`. If the first records hold sounds, it also decodes them all."""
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
                yield from ((key, value) for value in values if value)


def _probe(inputs: Inputs, files: Sequence[Match]) -> set[str]:
    keys: set[str] = set()
    if files:
        with contextlib.suppress(errors.Error):  # `verify` will come to it in its turn
            for record in inputs.format.read(files).take(_RECORDS_PROBED):
                keys.update(key for key, value in _strings(inputs, record) if is_sound(value))
    return keys


def _fault_of(inputs: Inputs, record: Any, keys: set[str]) -> str | None:
    for key, value in _strings(inputs, record):
        if key in keys or is_sound(value):
            try:
                ops.DecodeAudio(None, 0)(value)
            except errors.Error as error:
                return f"the sound at {key!r} cannot be decoded: {error.args[0]}"
    return None


def _facts_or_none(data: bytes) -> SoundFacts | None:
    with contextlib.suppress(errors.Error):
        return sound_facts(data)
    return None


def _summary(seen: Sequence[SoundFacts | None]) -> dict[str, Any]:
    known = [facts for facts in seen if facts]
    seconds = [facts.seconds for facts in known]
    return {
        "files": len(seen),
        "unreadable": len(seen) - len(known),
        "formats": sorted({facts.format for facts in known}),
        "rates": sorted({facts.rate for facts in known}),
        "channels": sorted({facts.channels for facts in known}),
        "seconds": [min(seconds), max(seconds)] if seconds else [],
    }


def _file_key(inputs: Inputs, found: Survey, key: str) -> str:
    """Hugging Face keeps a file as {"bytes", "path"}, which is decoded as a whole."""
    parent = key.removesuffix("/bytes")
    is_nested = not isinstance(inputs.format, TFRecords) and f"{parent}/path" in found.features
    return parent if is_nested else key
