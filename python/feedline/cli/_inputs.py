"""From the files, globs and TFDS folders on a command line to the files that they name."""

import argparse
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from feedline._base.text import without_credentials
from feedline._io.files import Match, match_as_written, match_files, missing_shards, whole_sets
from feedline._io.storage import Storage
from feedline._io.tables import folders
from feedline._io.walking import all_below
from feedline._sources.tfds.folder import Folder
from feedline.cli._console import UsageError, counted, note
from feedline.cli._formats import Format, format_of, holds_tables, refuse_other_kinds
from feedline.cli._formats.csv import add_csv_flags, csv_arguments
from feedline.errors import DataLossError, InvalidArgumentError, NotFoundError


@dataclass
class Inputs:
    patterns: list[str] = field(default_factory=list)  # that name the same files in Python
    files: list[Match] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # the shards of -of-N sets that a glob lacks
    csv_arguments: dict[str, Any] = field(default_factory=dict)
    # Of TFDS folders:
    splits: list[tuple[Folder, str]] = field(default_factory=list)  # those with a shard present
    promised: dict[str, int] = field(default_factory=dict)  # records, by file
    missing: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @functools.cached_property
    def format(self) -> Format:
        return format_of(self.files, self.csv_arguments)


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a file, glob or URL, or a folder of TFDS or Parquet",
    )
    parser.add_argument("--split", help="of a TFDS folder, only the split of this name")
    add_csv_flags(parser)


def find_inputs(options: argparse.Namespace, *, may_lack_shards: bool = False) -> Inputs:
    inputs = Inputs(csv_arguments=csv_arguments(options))
    for pattern, found in match_as_written(options.files, Storage()):
        if found and holds_tables(found):
            kept = [
                one for one in folders.among_matches(pattern, found) if not folders.is_summary(one)
            ]
            found = kept or list(folders.match_tables(pattern))
        gaps = missing_shards(pattern, found)
        try:
            inputs.files += found if found and (may_lack_shards or not gaps) else _match(pattern)
            inputs.gaps += gaps
            inputs.patterns.append(pattern)
        except NotFoundError as no_match:
            if found:
                raise
            _add_any_folder(inputs, pattern, no_match, options.split, may_lack_shards)
    if options.split is not None and not inputs.promised and not inputs.missing:
        raise UsageError("--split needs a TFDS folder")
    return inputs


def present_inputs(options: argparse.Namespace) -> Inputs:
    """For the commands that make do with the shards that a TFDS folder has."""
    inputs = find_inputs(options)
    if inputs.missing:
        first = without_credentials(inputs.missing[0])
        note(f"dataset_info.json lists {counted(len(inputs.missing), 'absent shard')}: {first}")
    if not inputs.files:
        raise DataLossError("there is no shard to read")
    if not inputs.csv_arguments:
        refuse_other_kinds(inputs.files)
    return inputs


def rereadable_inputs(options: argparse.Namespace) -> Inputs:
    """For the commands that look into the files, and then read them again."""
    inputs = present_inputs(options)
    for file in inputs.files:
        if not file.size and Path(file.name).is_fifo():
            raise UsageError(f"{file.name} is a pipe, but this command reads its input twice")
    return inputs


def _match(pattern: str) -> Sequence[Match]:
    files = match_files(pattern)
    return folders.among_matches(pattern, files) if holds_tables(files) else files


def _add_any_folder(
    inputs: Inputs, pattern: str, no_match: NotFoundError, split: str | None, may_lack_shards: bool
) -> None:
    try:
        folder = Folder(pattern)
    except (NotFoundError, InvalidArgumentError) as no_folder:
        # `datasets` has a dataset_info.json too, of another form.
        if folders.is_table_folder(pattern, Storage()):
            return _add_tables(inputs, pattern, may_lack_shards)
        if isinstance(no_folder, InvalidArgumentError):
            raise
        if os.path.isdir(pattern):
            raise UsageError(f"{no_folder}; for the files in a folder, add '/*'") from None
        raise no_match from None
    _add_folder(inputs, folder, split)


def _add_tables(inputs: Inputs, folder: str, may_lack_shards: bool) -> None:
    tables, below = folders.in_folder(folder, Storage()), all_below(folder)
    inputs.files += tables if may_lack_shards else whole_sets(below, tables)
    inputs.gaps += missing_shards(below, tables)
    inputs.patterns.append(folder)


def _add_folder(inputs: Inputs, folder: Folder, only: str | None) -> None:
    if only is not None and only not in folder.splits:
        raise UsageError(f"there is no split {only!r}; the data set has {list(folder.splits)}")
    for split in folder.splits if only is None else [only]:
        found = folder.look_up(folder.splits[split])
        if any(found):
            inputs.splits.append((folder, split))
        for (path, records), match in zip(folder.splits[split], found, strict=True):
            if match is None:
                inputs.missing.append(path)
                continue
            inputs.files.append(match)
            inputs.patterns.append(path)
            inputs.promised[path] = records
