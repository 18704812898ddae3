"""Saved states: the core's position, with what is needed to refuse a wrong one.

docs/resume.md gives the format.
"""

import hashlib
import itertools
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from feedline._base.text import without_credentials
from feedline._io.files import Match
from feedline._plan import legacy
from feedline._plan.node import Node
from feedline.errors import FailedPreconditionError

VERSION = 2  # of the format
RULES = 2  # of the order and the draws; `_plan/legacy.py` keeps those of version 1
_FILE_GROUPS = 32  # the files are summed up in this many checksums, however many there are


class Resumption(NamedTuple):
    seeds: list[int]  # that the feed drew
    rules: int
    position: dict[str, Any] | None


def identify(node: Node) -> dict[str, Any]:
    """What a stream must have in common with the one that saved a state."""
    stages = [one.identity() for one in node.walk()]
    if any(one.kind == "from_queue" for one in node.walk()):
        raise FailedPreconditionError("a stream from a queue has no state: it cannot be replayed")
    files = _files_of(node)
    checksums = [_checksum(group) for group in _groups(files)]
    return {"stages": stages, "files": {"count": len(files), "checksums": checksums}}


def save(identity: dict[str, Any], place: Resumption) -> dict[str, Any]:
    body = {
        "version": VERSION,
        "rules": place.rules,
        **identity,
        "seeds": list(map(str, place.seeds)),  # other languages' JSON loses integers above 2**53
        "position": place.position,
    }
    return {**json.loads(json.dumps(body)), "digest": _digest(body)}


def load(saved: Any, identity: dict[str, Any], node: Node) -> Resumption:
    """Checks that `saved` is sound and of this stream, whose `identity` is given."""
    if not isinstance(saved, Mapping):
        raise TypeError(f"state must be the dict that state_dict gave, got {type(saved).__name__}")
    version = saved.get("version")
    if isinstance(version, int) and version > VERSION:
        raise FailedPreconditionError(
            f"the saved state has version {version}, but this feedline reads up to version "
            f"{VERSION}; upgrade feedline"
        )
    try:
        fields = ("version", "stages", "files", "seeds", "position")
        body = {key: saved[key] for key in (fields if version == 1 else (*fields, "rules"))}
        if saved["digest"] != _digest(body):
            raise ValueError("its digest does not match its contents")
        difference = _stage_difference(body["stages"], identity["stages"]) or _file_difference(
            body["files"], identity["files"], _files_of(node)
        )
        seeds = list(map(int, body["seeds"]))
        if version == 1:
            body.update(rules=1, position=legacy.migrate_position(body["position"]))
        if body["rules"] not in (1, RULES):
            raise ValueError(f"its rules are {body['rules']!r}")
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FailedPreconditionError(f"the saved state is damaged: {cause}") from None
    if difference:
        raise FailedPreconditionError(f"the saved state is from another stream: {difference}")
    return Resumption(seeds, body["rules"], body["position"])


def _digest(body: dict[str, Any]) -> str:
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _files_of(node: Node) -> list[Match]:
    return [file for one in node.walk() for file in one.files()]


def _groups(files: Sequence[Match]) -> list[Sequence[Match]]:
    size = max(-(-len(files) // _FILE_GROUPS), 1)
    return [files[start : start + size] for start in range(0, len(files), size)]


def _base_name(file: Match) -> str:
    return os.path.basename(without_credentials(file.name))


def _checksum(files: Sequence[Match]) -> str:
    listing = "".join(f"{_base_name(file)}/{file.current_size()}/" for file in files)
    return f"{zlib.crc32(os.fsencode(listing)):08x}"


def _stage_difference(saved: list[str], own: list[str]) -> str | None:
    for was, now in itertools.zip_longest(saved, own, fillvalue="nothing"):
        if was != now:
            return f"its stages have {was} where this one's have {now}"
    return None


def _file_difference(saved: dict[str, Any], own: dict[str, Any], files: list[Match]) -> str | None:
    if saved["count"] != own["count"]:
        return f"it read {saved['count']} files, and this one reads {own['count']}"
    for was, now, group in zip(saved["checksums"], own["checksums"], _groups(files), strict=True):
        if was != now:
            first, last = _base_name(group[0]), _base_name(group[-1])
            which = (
                f"the file '{first}'" if len(group) == 1 else f"a file from '{first}' to '{last}'"
            )
            return f"{which} differs from the one it read in name, size or order"
    return None
