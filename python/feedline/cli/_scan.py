"""`count`, `verify` and `repair`, which go through whole files."""

import argparse
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.files import Match, match_files
from feedline._records.writer import TFRecordWriter
from feedline._run.resources import usable_cpus
from feedline.cli import _console as console
from feedline.cli._console import UsageError, counted, say
from feedline.cli._formats import TFRecords, format_of
from feedline.cli._inputs import Inputs, add_inputs, find_inputs
from feedline.cli._media_records import verifier
from feedline.cli._watching import watched

_Scanner = Callable[[str, _native.ScanProgress], tuple[int, list[Any]]]
_OTHER_KIND = re.compile(r"this is not an? .*it looks like")  # as every reader says it


@dataclass(frozen=True)
class Damage:
    record: int | None
    offset: int | None  # in uncompressed bytes
    end: int | None  # where reading went on, if it could
    reason: str


@dataclass(frozen=True)
class Report:
    path: str
    records: int  # the sound ones
    damage: list[Damage]

    def is_of_another_kind(self) -> bool:
        return not self.records and any(_OTHER_KIND.match(one.reason) for one in self.damage)

    def complaints(self) -> list[str]:
        return [
            str(errors.Error(one.reason, path=self.path, record=one.record, offset=one.offset))
            for one in self.damage
        ]


def register(commands: console.Commands) -> None:
    for name, run in (("count", count), ("verify", verify)):
        parser = console.add_command(commands, name, run)
        add_inputs(parser)
        parser.add_argument("--threads", type=console.integer(1, 1024), help="files at a time")
        console.add_json_flag(parser)
    parser = console.add_command(commands, "repair", repair)
    parser.add_argument("file", metavar="FILE", help="the damaged file, which is left as it is")
    parser.add_argument("output", metavar="OUTPUT", help="the new file")
    console.add_json_flag(parser)


def count(options: argparse.Namespace) -> int:
    """Count the records."""
    inputs = find_inputs(options)
    reports = _scan_inputs(inputs, inputs.format.count, options.threads)
    if options.json:
        console.say_json(_summary(reports))
    elif len(reports) == 1:
        say(str(reports[0].records))
    else:
        total = Report("total", sum(report.records for report in reports), [])
        for report in (*reports, total):
            say(f"{report.records:>{len(str(total.records))}} {report.path}")
    for report in reports:
        for complaint in report.complaints():
            console.note(complaint)
    return _exit_code(reports)


def verify(options: argparse.Namespace) -> int:
    """Test every checksum and record, and name each damaged file and place."""
    inputs = find_inputs(options, may_lack_shards=True)
    reports = _scan_inputs(inputs, verifier(inputs), options.threads)
    reports += _absent(inputs.gaps, "the names of the other shards promise this one")
    if options.json:
        console.say_json(_summary(reports))
        return _exit_code(reports)
    for report in reports:
        for complaint in report.complaints():
            say(complaint)
    records = counted(sum(report.records for report in reports), "intact record")
    others = sum(report.is_of_another_kind() for report in reports)
    damaged = counted(sum(bool(report.damage) for report in reports) - others, "damaged file")
    faults = [damaged] if not others or others < len(reports) else []
    faults += [f"{others:,} of another kind"] if others else []
    say(f"{records} in {counted(len(reports), 'file')}; {', '.join(faults)}")
    return _exit_code(reports)


def repair(options: argparse.Namespace) -> int:
    """Copy every sound record to a new file, and say what was lost."""
    files = match_files(options.file)
    output = without_credentials(options.output)
    if len(files) > 1:
        raise UsageError(f"repair takes one file, but {len(files)} match")
    if _exists(options.output):
        raise UsageError(f"{output} exists; repair writes only a new file")
    if not isinstance(format_of(files), TFRecords):
        raise UsageError("repair takes TFRecord files; skip_errors reads past damage in others")
    compression = _native.identify(files[0].name)[1] if files[0].size else "none"
    with TFRecordWriter(options.output, None if compression == "none" else compression) as writer:
        (report,) = _scan_files(
            files, lambda path, progress: TFRecords().verify(path, progress, writer._writer), 1
        )
        if report.damage and not report.records:
            reason = f"no record is sound, so nothing was written: {report.damage[0].reason}"
            raise errors.DataLossError(reason, path=report.path)
    if options.json:
        console.say_json({**asdict(report), "output": output})
        return 0
    for damage, complaint in zip(report.damage, report.complaints(), strict=True):
        lost = "all" if damage.end is None else counted(damage.end - (damage.offset or 0), "byte")
        say(f"lost {lost} from {complaint}")
    places = counted(len(report.damage), "damaged place")
    say(f"copied {counted(report.records, 'record')} to {output}; {places}")
    return 0


def _exists(path: str) -> bool:
    if "://" not in path:
        return os.path.lexists(path)
    try:
        return bool(match_files(path))
    except errors.NotFoundError:
        return False


def _scan_inputs(inputs: Inputs, scan: _Scanner, threads: int | None) -> list[Report]:
    """A file that cannot be read, or that disagrees with a TFDS folder's list, is damaged too."""

    def tolerant(path: str, progress: _native.ScanProgress) -> tuple[int, list[Any]]:
        try:
            records, damage = scan(path, progress)
        except errors.Error as error:
            return 0, [(error.record, error.offset, None, error.args[0])]
        if not damage and (promised := inputs.promised.get(path, records)) != records:
            reason = f"the shard holds {records} records, but dataset_info.json says {promised}"
            return records, [(None, None, None, reason)]
        return records, damage

    reports = _scan_files(inputs.files, tolerant, threads or usable_cpus())
    return reports + _absent(inputs.missing, "dataset_info.json lists this shard")


def _absent(paths: Sequence[str], promise: str) -> list[Report]:
    damage = Damage(None, None, None, f"{promise}, but it is absent")
    return [Report(without_credentials(path), 0, [damage]) for path in paths]


def _scan_files(files: Sequence[Match], scan: _Scanner, threads: int) -> list[Report]:
    scans = watched(scan, [file.name for file in files], sum(file.size for file in files), threads)
    return [
        Report(without_credentials(file.name), records, [Damage(*one) for one in damage])
        for file, (records, damage) in zip(files, scans, strict=True)
    ]


def _summary(reports: Sequence[Report]) -> dict[str, Any]:
    return {"records": sum(one.records for one in reports), "files": list(map(asdict, reports))}


def _exit_code(reports: Sequence[Report]) -> int:
    return console.BAD_DATA if any(report.damage for report in reports) else 0
