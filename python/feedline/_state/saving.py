"""Saved states: the core's position, with what is needed to refuse a wrong one.

docs/resume.md gives the format.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from feedline._base.digest import hex_digest
from feedline._plan.node import Node
from feedline._plan.passes import TODAY
from feedline._plan.rules import Rules
from feedline._run.launch import Run
from feedline._state.fingerprint import Fingerprint
from feedline.errors import Error, FailedPreconditionError

VERSION = 3  # of the format
_FIELDS = ("version", "rules", "stages", "data", "seeds", "position")

Body = dict[str, Any]  # a state in today's format, less its digest


def identity(run: Run, data: Fingerprint) -> Body:
    """All of a state but its position."""
    require_replayable(run.node)
    return {
        "version": VERSION,
        "rules": run.rules.version,
        "stages": _listed(run.node),
        "data": data.saved(),
        # Other languages' JSON loses integers above 2**53.
        "seeds": [None if seed is None else str(seed) for seed in run.seeds],
    }


def require_replayable(node: Node) -> None:
    if not all(one.traits.has_state for one in node.walk()):
        raise FailedPreconditionError("a stream from a queue has no state: it cannot be replayed")


def _listed(root: Node) -> list[dict[str, Any]]:
    stages: list[dict[str, Any]] = []
    unused: list[int] = []  # the places of those that are no input yet
    for node in root.walk():
        start = len(unused) - len(node.inputs)
        inputs, unused[start:] = unused[start:], [len(stages)]
        stages.append(
            {"kind": node.stage.kind, "arguments": node.stage.arguments(), "inputs": inputs}
        )
    return stages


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
        if version == VERSION:
            return _checked(saved, _FIELDS)
        from feedline._state import old_versions

        return old_versions.migrated(_checked(saved, old_versions.fields_of(saved)))


def rules_of(version: Any) -> Rules:
    """Raises a `ValueError` for rules that there never were."""
    if version == TODAY.version:
        return TODAY
    from feedline._state import old_versions

    if version not in list(old_versions.RULES):
        raise ValueError(f"its rules are {version!r}")
    return old_versions.RULES[version]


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


def _checked(saved: Mapping[str, Any], fields: tuple[str, ...]) -> Body:
    body: Body = json.loads(json.dumps({key: saved[key] for key in fields}))
    if saved["digest"] != _digest(body):
        raise ValueError("its digest does not match its contents")
    return body


def _digest(body: Body) -> str:
    text = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hex_digest(text.encode(), 16)
