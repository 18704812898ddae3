"""Walks over any tree whose members have `inputs`. A chain of any length will do."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

_Member = TypeVar("_Member", bound="Branching")
_Result = TypeVar("_Result")


class Branching(Protocol):
    @property
    def inputs(self: _Member) -> Sequence[_Member]: ...


def descend(
    root: _Member, goes_below: Callable[[_Member], object] = lambda _: True
) -> Iterator[_Member]:
    """Each member ahead of its inputs, which the caller may still change."""
    waiting = [root]
    while waiting:
        yield (member := waiting.pop())
        if goes_below(member):
            waiting += reversed(member.inputs)


def walk(root: _Member) -> Iterator[_Member]:
    """Each member after its inputs."""
    found, waiting = [], [root]
    while waiting:
        found.append(member := waiting.pop())
        waiting += member.inputs
    return reversed(found)


def fold(
    root: _Member,
    combine: Callable[[_Member, tuple[_Result, ...]], _Result],
    below: Callable[[_Member], Sequence[_Member]] = lambda member: member.inputs,
) -> _Result:
    """Combines each member with the results for those `below` it, once however often it occurs."""
    results: dict[_Member, _Result] = {}
    waiting = [(root, below(root))]
    while waiting:
        member, parts = waiting[-1]
        if missing := [part for part in parts if part not in results]:
            waiting += [(part, below(part)) for part in missing]
            continue
        waiting.pop()
        if member not in results:
            results[member] = combine(member, tuple(results[part] for part in parts))
    return results[root]
