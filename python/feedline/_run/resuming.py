"""Checking that a saved state is of a stream, and finding where that is to go on."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from feedline import _native
from feedline._base.log import log_warning
from feedline._base.text import printable
from feedline._plan.builder import Builder
from feedline._plan.node import Node
from feedline._run import lane_states, state
from feedline._run.comparison import Comparison, ForbiddenChangeError
from feedline._run.replanning import Replanning, Seeds, seeds_for
from feedline.errors import FailedPreconditionError

_Build = Callable[..., tuple[Builder, _native.Stage]]  # `launch.build`, with its options


class Resumption(NamedTuple):
    node: Node  # the stream's, with what the state keeps of its past
    seeds: Seeds  # that the feed drew
    rules: int
    position: dict[str, Any] | None


def resume(saved: Any, node: Node, strict: bool, build: _Build) -> Resumption:
    body = state.opened(saved)
    with state.reading():
        seeds: Seeds = list(map(int, body["seeds"]))
        comparison = _compare(body, node, strict)
        plan = comparison.root.plan("new")
        assert plan is not None
        if own := lane_states.own_lanes(plan):
            lane_states.keep_lanes(body["position"], own)
    if not comparison.differences:
        return Resumption(plan, seeds, body["rules"], body["position"])
    replay = functools.partial(_replay, functools.partial(build, rules=body["rules"]))
    replanning = Replanning(comparison.root, seeds, replay)
    try:
        position = replanning.converted(body["position"])
    except ForbiddenChangeError as why:
        changes = "; ".join(comparison.differences)
        raise FailedPreconditionError(
            f"the saved state cannot go on with each record exactly once ({changes}): {why}"
        ) from None
    notes = "; ".join(dict.fromkeys(comparison.differences + replanning.remarks))
    log_warning(f"resuming under a changed plan: {printable(notes)}")
    return Resumption(plan, seeds_for(comparison.root, seeds), body["rules"], position)


def _compare(body: state.Body, node: Node, strict: bool) -> Comparison:
    stages = state.stages_of(node)
    other_files = None
    for candidate in node, node.with_markers():
        try:
            comparison = Comparison(candidate, body["stages"], body.get("seeded_by", []))
        except ForbiddenChangeError as why:
            first = state.stage_difference(body["stages"], stages)
            remark = "" if strict else ", which not even strict=False allows there"
            raise _refusal(str(why) or first + remark) from None
        old = comparison.root.plan("old")
        assert old is not None
        if difference := state.file_difference(body["files"], old):
            other_files = other_files or difference
        elif strict and comparison.differences:
            changes = "; ".join(comparison.differences)
            raise _refusal(f"{changes}. To go on under the changed plan, pass strict=False")
        else:
            return comparison
    raise _refusal(str(other_files))


def _refusal(difference: str) -> FailedPreconditionError:
    return FailedPreconditionError(f"the saved state is from another stream: {difference}")


def _replay(build: _Build, node: Node, seeds: Seeds, position: Any) -> Any:
    probe = _native.Probe()
    builder, last = build(node, seeds, probe=probe)
    feed = _native.Feed(builder.runtime, last, position)
    try:
        next(feed, None)
    finally:
        feed._close()
    return feed._position(), probe.readings()
