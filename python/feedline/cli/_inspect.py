"""`inspect`, which says what files hold and how to read them."""

import argparse
from typing import Any

from feedline import _native
from feedline._sources.survey import Span, Survey, Tally
from feedline.cli import _console as console
from feedline.cli._console import counted, say
from feedline.cli._images import (
    image_keys,
    is_rotated,
    rotation_advice,
    sample_header,
)
from feedline.cli._inputs import Inputs, add_inputs, present_inputs
from feedline.cli._media_kinds import KINDS
from feedline.cli._media_records import describe_media, media_text
from feedline.cli._reading_code import reading_code

_MOST_RECORDS = 100_000
_MOST_BYTES = 256 << 20
_FILES_PROBED = 16
_RECORDS_PROBED_FOR_ROTATION = 1000
_SAMPLE_WIDTH = 48
_HEADER_FIELDS = ("format", "width", "height", "mode")


def register(commands: console.Commands) -> None:
    parser = console.add_command(commands, "inspect", inspect)
    add_inputs(parser)
    parser.add_argument(
        "-n",
        type=console.integer(1),
        default=_MOST_RECORDS,
        help="the most records to look at (default: %(default)s)",
    )
    console.add_json_flag(parser)


def inspect(options: argparse.Namespace) -> int:
    """Describe the features, and print Python that reads them."""
    inputs = present_inputs(options)
    found = look_into(inputs, options.n)
    result = {
        "files": len(inputs.files),
        "bytes": inputs.size,
        "compression": _compressions(inputs),
        "splits": {
            name: sum(shard.records for shard in folder.splits[name])
            for folder, name in inputs.splits
        },
        "records_seen": found.record_bytes.seen,
        "record_bytes": _range(found.record_bytes),
        "payloads": {kind: count for kind, count in found.payloads.items() if count},
        "damaged": found.skipped,
        "rotated": _rotations(inputs, found),
        **{f"{kind.noun}s": describe_media(inputs, found, kind) for kind in KINDS},
        "features": {key: _describe(one, found, False) for key, one in found.features.items()},
        "feature_lists": {key: _describe(one, found, True) for key, one in found.lists.items()},
        "code": reading_code(inputs, found),
    }
    (console.say_json if options.json else _print)(result)
    return console.BAD_DATA if found.skipped else 0


def look_into(inputs: Inputs, most_records: int = _MOST_RECORDS) -> Survey:
    """Goes on after damage, which is logged."""
    records = inputs.format.read(inputs.files).skip_errors()
    with console.progress_bar(None, "B") as bar:
        return inputs.format.survey(records, most_records, _MOST_BYTES, bar.update)


def _compressions(inputs: Inputs) -> list[str]:
    """A pipe has no size, and cannot be read twice."""
    probed = [file for file in inputs.files[:_FILES_PROBED] if file.size]
    return sorted({_native.identify(file.name)[1] for file in probed})


def _rotations(inputs: Inputs, found: Survey) -> dict[str, list[int]]:
    """For each key with images: how many of the first records' are rotated, and out of how many."""
    counts = {key: [0, 0] for key in image_keys(found)}
    if not counts or not any(file.size for file in inputs.files):
        return {}
    records = inputs.format.read([file for file in inputs.files if file.size]).skip_errors()
    for record in records.take(min(found.record_bytes.seen, _RECORDS_PROBED_FOR_ROTATION)):
        values = inputs.format.features(record)
        for key, count in counts.items():
            for image in values.get(key, ())[:1]:
                count[0] += isinstance(image, bytes) and is_rotated(image)
                count[1] += 1
    return counts


def _range(span: Span) -> list[int]:
    return [span.least, span.most]


def _describe(tally: Tally, found: Survey, is_list: bool) -> dict[str, Any]:
    header = sample_header(tally)
    present = tally.steps.seen if is_list else tally.lengths.seen
    description = {
        "kinds": tally.kinds,
        "lengths": _range(tally.lengths),
        "missing": 1 - present / found.examples,
        "no_key": found.examples - present - (0 if is_list else tally.no_kind + tally.empty),
        "no_kind": tally.no_kind,
        "empty": tally.empty,
        "image": header and {name: getattr(header, name) for name in _HEADER_FIELDS},
        "sample": _sample_text(tally),
    }
    return {**description, "steps": _range(tally.steps)} if is_list else description


def _sample_text(tally: Tally) -> str:
    if header := sample_header(tally):
        return f"{header.format} image, {header.width}x{header.height}, {header.mode}"
    if tally.sample.dtype == object:
        items = map(_string_text, tally.sample)
    else:
        items = map(str, tally.sample)
    text = ", ".join(items)
    return text if len(text) <= _SAMPLE_WIDTH else text[: _SAMPLE_WIDTH - 3] + "..."


def _string_text(string: bytes) -> str:
    try:
        return repr(string.decode()[:_SAMPLE_WIDTH])
    except UnicodeDecodeError:
        return f"<{counted(len(string), 'byte')}>"


def _print(result: dict[str, Any]) -> None:
    payloads = ", ".join(f"{count:,} {kind}" for kind, count in result["payloads"].items())
    splits = ", ".join(f"{name} ({count:,})" for name, count in result["splits"].items())
    facts = {
        "files": f"{result['files']:,}, with {counted(result['bytes'], 'byte')}",
        "compression": ", ".join(result["compression"]),
        "TFDS splits": splits,
        "records seen": f"{payloads}, of {_span(result['record_bytes'])} bytes"
        if payloads
        else "0",
        "not read": result["damaged"] and f"{result['damaged']:,}; run `feedline verify`",
        **{
            f"rotated in {key}": rotated and rotation_advice(rotated, images)
            for key, (rotated, images) in result["rotated"].items()
        },
        **{
            f"{kind.noun}s in {key}": media_text(one, kind)
            for kind in KINDS
            for key, one in result[f"{kind.noun}s"].items()
        },
    }
    console.say_table([(f"{name}:", text) for name, text in facts.items() if text])
    for title, features in (("feature", "features"), ("feature list", "feature_lists")):
        if result[features]:
            say()
            heading = (title, "kind", "length", "missing", "sample")
            console.say_table([heading, *(_row(*one) for one in result[features].items())])
    say()
    for line in result["code"].splitlines():
        say(line)


def _row(key: str, feature: dict[str, Any]) -> tuple[str, ...]:
    length = _span(feature["lengths"])
    if "steps" in feature:
        length = f"{_span(feature['steps'])} steps of {length}"
    missing = f"{max(feature['missing'], 0.001):.1%}" if feature["missing"] else "-"
    return key, "|".join(feature["kinds"]) or "none", length, missing, feature["sample"]


def _span(bounds: list[int]) -> str:
    return "..".join(map(str, sorted(set(bounds))))
