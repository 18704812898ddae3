"""Which files make up a table, and what the names of their folders say."""

import itertools
import json
import os
import re
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.class_folders import SPLIT
from feedline._io.files import Files, Match, match_each, match_files, whole_sets
from feedline._io.storage import Storage, StorageOptions
from feedline._io.walking import all_below, files_below

T = TypeVar("T")

_PARALLEL_LOOK_UPS = 16
_FILES_PROBED, _FOLDERS_PROBED = 16, 256
_SUMMARIES = ("_metadata", "_common_metadata")
_TABLE_SUFFIXES = (".parquet", ".parq", ".pq", ".arrow", ".arrows", ".feather", ".ipc")
# Checksums, markers of folders, and files that are still being written or were left behind.
_LEFTOVER_SUFFIXES = (
    *(".crc", "_$folder$", ".tmp", ".temp", ".inprogress", "._copying_"),
    *(".incomplete", ".partial", ".lock", ".bak", "~"),
)
_NOTE_SUFFIXES = (".json", ".md", ".txt", ".yaml", ".yml", ".avro")
_WILDCARD = re.compile(r"[*?\[{]")
_KEY_VALUE = re.compile(r"([^=]+)=(.*)", re.S)
_LOGS = ("_delta_log", ".hoodie")
_COMMITS = {
    "Delta Lake": re.compile(r"_delta_log/(\d+)\.(?:json|checkpoint.*parquet)"),
    "Hudi": re.compile(r"\.hoodie/(?:timeline/)?(\d+)[\d_]*\.\w*commit"),
    "Iceberg": re.compile(r"metadata/snap-(\d+).*\.avro"),
}


def match_tables(files: Files, options: StorageOptions | Storage = None) -> tuple[Match, ...]:
    """As `match_files`, but a folder stands for its table, and each match has its `partition`."""
    return match_each(files, options, _match_table)


def is_table_folder(pattern: str, storage: Storage) -> bool:
    """Goes by the first few files, since it may as well hold a million images."""
    entered = itertools.count()

    def enters(name: str) -> bool:
        return not _is_hidden(name) and next(entered) < _FOLDERS_PROBED

    def may_be_data(match: Match) -> bool:
        name = match.base_name
        return match.size > 0 and not _is_left_out([name]) and not name.endswith(_NOTE_SUFFIXES)

    try:
        found = (one for one in files_below(pattern, storage, enters) if may_be_data(one))
        answers = list(in_parallel(_holds_table, list(itertools.islice(found, _FILES_PROBED))))
    except (OSError, errors.Error):
        return False
    return any(answers) and 2 * sum(answers) >= len(answers)


def in_folder(pattern: str, storage: Storage) -> list[Match]:
    """The table's files, at any depth below a folder or a glob of folders. There may be none."""
    found = list(files_below(pattern, storage, lambda name: name in _LOGS or not _is_hidden(name)))
    depth = _fixed_depth(pattern, found)
    _refuse_history(pattern, ["/".join(_parts(one)[depth:]) for one in found])
    visible = [one for one in found if not _is_left_out(_parts(one)[depth:])]
    listed = _without_caches(visible)
    tables = [
        one for one, holds in zip(listed, in_parallel(_holds_table, listed), strict=True) if holds
    ]
    _refuse_splits(pattern, visible, [_parts(one)[depth:] for one in tables])
    return [_partitioned(one, depth) for one in tables]


def among_matches(pattern: str, found: Sequence[Match]) -> list[Match]:
    """What a name or a glob has matched, less what writers leave beside a table."""
    depth = _fixed_depth(pattern, found)
    asked = set(without_credentials(pattern).split("/"))
    by_wildcard = not os.path.basename(without_credentials(pattern)).startswith(("_", "."))

    def is_wanted(match: Match) -> bool:
        *folders, name = _parts(match)
        if any(_is_hidden(folder) and folder not in asked for folder in folders[depth:]):
            return False
        if name in asked or not by_wildcard or is_summary(match):
            return True  # a summary has no rows, but saved states count it among the files
        if name.lower().endswith(_LEFTOVER_SUFFIXES):
            return pattern.lower().endswith(_LEFTOVER_SUFFIXES)
        return not _is_hidden(name) or (name[0] == "_" and name.endswith(_TABLE_SUFFIXES))

    return [_partitioned(match, depth) for match in found if is_wanted(match)]


def is_summary(match: Match) -> bool:
    """Whether it only repeats the footers of the other files."""
    return match.base_name in _SUMMARIES


def in_parallel(look: Callable[[Match], T], matches: Sequence[Match]) -> Iterator[T]:
    """Behind a URL each file costs a few round trips, so several are looked at at once."""
    from concurrent.futures import ThreadPoolExecutor

    step = 4 * _PARALLEL_LOOK_UPS  # which bounds the results held
    with ThreadPoolExecutor(_PARALLEL_LOOK_UPS) as pool:
        for start in range(0, len(matches), step):
            yield from pool.map(look, matches[start : start + step])


def _match_table(pattern: str, found: list[Match], storage: Storage) -> Sequence[Match]:
    files = among_matches(pattern, found or _match_or_none(pattern, storage))
    if not all(map(is_summary, files)):
        return whole_sets(pattern, files) if found else files
    if tables := in_folder(pattern, storage):
        return whole_sets(all_below(pattern), tables)
    shown = without_credentials(pattern)
    if files:
        reason = "this is a summary of other files, without their rows; give their folder"
        raise errors.InvalidArgumentError(reason, path=shown)
    if not found and not os.path.isdir(os.path.expanduser(pattern)):
        match_files(pattern, storage)  # which says what is missing
    raise errors.NotFoundError(f"there is no Parquet or Arrow file in '{shown}'", path=shown)


def _match_or_none(pattern: str, storage: Storage) -> list[Match]:
    try:
        return list(match_files(pattern, storage))
    except errors.NotFoundError:
        return []


def _split(name: str) -> list[str]:
    path = without_credentials(name)
    parts = [part for part in path.split("/") if part not in ("", ".")]
    is_quoted = path.startswith(("http://", "https://"))
    return list(map(urllib.parse.unquote, parts)) if is_quoted else parts


def _parts(match: Match) -> list[str]:
    return _split(match.name)


def _fixed_depth(pattern: str, found: Sequence[Match]) -> int:
    """How many of the leading folders of each match are spelled out in `pattern`."""
    if not found:
        return 0
    *folders, _ = _parts(found[0])
    is_home = pattern.startswith("~") and not found[0].name.startswith("~")
    depth = 0
    for part in _split(os.path.expanduser(pattern) if is_home else pattern)[: len(folders)]:
        if part != folders[depth] and _WILDCARD.search(part):
            break
        depth += 1
    return depth


def _partitioned(match: Match, depth: int) -> Match:
    """Of the folders that were spelled out, only the last count, up to one with a plain name."""
    folders = _parts(match)[:-1]
    while depth > 0 and _KEY_VALUE.fullmatch(folders[depth - 1]):
        depth -= 1
    pairs = filter(None, map(_KEY_VALUE.fullmatch, folders[depth:]))
    partition = {_unescaped(one[1]).decode(errors="replace"): _unescaped(one[2]) for one in pairs}
    return match._replace(partition=tuple(partition.items()))


def _unescaped(text: str) -> bytes:
    return urllib.parse.unquote_to_bytes(os.fsencode(text))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_left_out(parts: list[str]) -> bool:
    return any(map(_is_hidden, parts)) or parts[-1].lower().endswith(_LEFTOVER_SUFFIXES)


def _holds_table(match: Match) -> bool:
    """By its name, or else its contents: Hive and Trino give their files no extension."""
    if match.base_name.lower().endswith(_TABLE_SUFFIXES):
        return True
    if match.size < len("PAR1"):
        return False
    file = _native.OpenFile(match.name, match.storage)
    file.limit_buffers(0)
    start = file.read(0, min(match.size, _native.KIND_BYTES))
    return "read_parquet" in _native.describe_kind(start) or file.read(match.size - 4, 4) == b"PAR1"


def _without_caches(found: list[Match]) -> list[Match]:
    """`save_to_disk` lists its files, beside which `datasets` later puts the results of a map."""
    listed = {}
    for state in (one for one in found if one.base_name == "state.json"):
        try:
            entries = json.loads(_native.OpenFile(state.name, state.storage).read(0, state.size))
            names = {entry["filename"] for entry in entries["_data_files"]}
        except (KeyError, TypeError, ValueError):
            continue  # it is another program's
        listed[os.path.dirname(state.place)] = names
    return [
        one
        for one in found
        if one.base_name in listed.get(os.path.dirname(one.place), [one.base_name])
    ]


def _refuse_history(pattern: str, paths: list[str]) -> None:
    for kind, commit in _COMMITS.items():
        if len({found[1] for found in map(commit.fullmatch, paths) if found}) > 1:
            raise errors.InvalidArgumentError(
                f"this {kind} table has several versions, so its folder may hold rows that were "
                "deleted or replaced. Give a list of the current files",
                path=without_credentials(pattern),
            )


def _refuse_splits(pattern: str, found: list[Match], tables: list[list[str]]) -> None:
    """`tables` has the parts of each one's path. A partition says in a column which it is."""
    paths = ("/".join(part for part in parts if "=" not in part).lower() for parts in tables)
    splits = {split[0][:3] for path in paths if (split := SPLIT.search(path))}
    if any(one.base_name == "dataset_dict.json" for one in found):
        advice = "the subfolder of one"
    elif len(splits) > 1:
        advice = "a glob for one, such as '**/train*' or '**/train/*'"
    else:
        return
    raise errors.InvalidArgumentError(
        f"the folder holds the splits of a data set, which would be mixed. Give {advice}",
        path=without_credentials(pattern),
    )
