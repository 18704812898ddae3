"""Saved states: the core's position, with what is needed to refuse a wrong one.

docs/resume.md gives the format.
"""

import contextlib
import functools
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from feedline._base.digest import hex_digest
from feedline._base.text import without_credentials
from feedline._io.files import Match
from feedline._plan import legacy
from feedline._plan.join_nodes import Mix
from feedline._plan.node import Node
from feedline.errors import Error, FailedPreconditionError

VERSION = 2  # of the format
RULES = 2  # of the order and the draws; `_plan/legacy.py` keeps those of version 1
_FILE_GROUPS = 32  # the files are summed up in this many checksums, however many there are

Body = dict[str, Any]  # a state in today's format, less its digest


def stages_of(node: Node) -> list[str]:
    if any(one.kind == "from_queue" for one in node.walk()):
        raise FailedPreconditionError("a stream from a queue has no state: it cannot be replayed")
    return [one.identity() for one in node.walk()]


def identify(node: Node) -> dict[str, Any]:
    """What a stream must have in common with the one that saved a state."""
    identity: dict[str, Any] = {"stages": stages_of(node), "files": _summary(_files_of(node))}
    mixes = [one for one in node.walk() if isinstance(one, Mix)]
    if any(one.seeded_by for one in mixes):
        identity["seeded_by"] = [one.seeded_by or len(one.inputs) for one in mixes]
    return identity


def save(identity: dict[str, Any], seeds: list[int], rules: int, position: Any) -> dict[str, Any]:
    written = list(map(str, seeds))  # other languages' JSON loses integers above 2**53
    return sealed(
        {"version": VERSION, "rules": rules, **identity, "seeds": written, "position": position}
    )


def sealed(body: Body) -> dict[str, Any]:
    return {**json.loads(json.dumps(body)), "digest": _digest(body)}


def opened(saved: Any) -> Body:
    """A copy of what `saved` holds, once it has been found sound."""
    if not isinstance(saved, Mapping):
        raise TypeError(f"state must be the dict that state_dict gave, got {type(saved).__name__}")
    version = saved.get("version")
    if isinstance(version, int) and version > VERSION:
        raise FailedPreconditionError(
            f"the saved state has version {version}, but this feedline reads up to version "
            f"{VERSION}; upgrade feedline"
        )
    with reading():
        fields = ["version", "stages", "files", "seeds", "position"]
        fields += [] if version == 1 else ["rules", *saved.keys() & {"seeded_by"}]
        body: Body = json.loads(json.dumps({key: saved[key] for key in fields}))
        if saved["digest"] != _digest(body):
            raise ValueError("its digest does not match its contents")
        if version == 1:
            body.update(
                version=VERSION, rules=1, position=legacy.migrate_position(body["position"])
            )
        if body["rules"] not in (1, RULES):
            raise ValueError(f"its rules are {body['rules']!r}")
    return body


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Calls a state damaged if it is not shaped as the code inside expects."""
    try:
        yield
    except Error:
        raise
    except (LookupError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise FailedPreconditionError(f"the saved state is damaged: {cause}") from None


def stage_difference(saved: list[str], own: list[str]) -> str:
    """The first place where the two lists differ, which they must."""
    import difflib

    changes = difflib.SequenceMatcher(None, saved, own, autojunk=False).get_opcodes()
    _, start, stop, own_start, own_stop = next(one for one in changes if one[0] != "equal")
    was, now = saved[start:stop], own[own_start:own_stop]
    return describe_change(was[0] if was else None, now[0] if now else None)


def describe_change(was: str | None, now: str | None) -> str:
    if was is None or now is None:
        return f"{now} was added" if was is None else f"{was} was removed"
    return f"its stages have {was} where this one's have {now}"


def file_difference(saved: dict[str, Any], node: Node) -> str | None:
    files = _files_of(node)
    own = _summary(files)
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


def _digest(body: Body) -> str:
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hex_digest(text.encode(), 16)


def _files_of(node: Node) -> list[Match]:
    return [file for one in node.walk() for file in one.files()]


def _groups(files: Sequence[Match]) -> list[Sequence[Match]]:
    size = max(-(-len(files) // _FILE_GROUPS), 1)
    return [files[start : start + size] for start in range(0, len(files), size)]


def _base_name(file: Match) -> str:
    return os.path.basename(without_credentials(file.name))


def _summary(files: Sequence[Match]) -> dict[str, Any]:
    @functools.cache  # since each lane has all the files
    def listing(file: Match) -> bytes:
        return os.fsencode(f"{_base_name(file)}/{file.current_size()}/")

    sums = [zlib.crc32(b"".join(map(listing, group))) for group in _groups(files)]
    return {"count": len(files), "checksums": [f"{one:08x}" for one in sums]}
