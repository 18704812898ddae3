"""Checking that a saved state is of a stream, and finding where that is to go on."""

from typing import Any

from feedline._base.log import log_warning
from feedline._base.text import printable
from feedline._plan.changes import ForbiddenChangeError
from feedline._plan.node import Node
from feedline._plan.passes import require_sane_depth
from feedline._run.launch import Launcher, Run
from feedline._state import lanes, old_versions, saving
from feedline._state.comparison import Comparison, Saved
from feedline._state.fingerprint import Fingerprint
from feedline._state.replanning import Replanning
from feedline.errors import FailedPreconditionError


def resume(saved: Any, node: Node, strict: bool, launcher: Launcher) -> Run:
    body = saving.opened(saved)
    saving.require_replayable(node)
    with saving.reading():
        rules = saving.rules_of(body["rules"])
        seeds = [None if seed is None else int(seed) for seed in body["seeds"]]
    require_sane_depth(node := rules.normal_form(node))
    with saving.reading():
        comparison, edits = _compare(body, node, strict)
        if own := lanes.own_lanes(node):
            lanes.keep_lanes(body["position"], own)
    changes = comparison.differences + edits
    if strict and changes:
        advice = "under the changed plan" if comparison.differences else "with the edited data"
        raise _refusal(f"{'; '.join(changes)}. To go on {advice}, pass strict=False")
    run = Run(comparison.root.plan("old"), rules, seeds, body["position"])
    if comparison.differences:
        replanning = Replanning(comparison.root, run, launcher)
        try:
            run = replanning.converted()
        except ForbiddenChangeError as why:
            raise FailedPreconditionError(
                "the saved state cannot go on with each record exactly once "
                f"({'; '.join(changes)}): {why}"
            ) from None
        changes += dict.fromkeys(replanning.remarks)
    if changes:
        log_warning(f"resuming under a changed plan: {printable('; '.join(changes))}")
    return run


def _compare(body: saving.Body, node: Node, strict: bool) -> tuple[Comparison, list[str]]:
    """Also gives what has been edited in the data."""
    stages, data = Saved.tree(body["stages"]), body["data"]
    first_difference = None
    for with_markers in False, True:
        plan = node.with_stages(old_versions.taking_markers) if with_markers else node
        try:
            comparison = Comparison(stages, plan, strict)
        except ForbiddenChangeError as why:
            raise _refusal(str(why)) from None
        other_files, edit = _data_differences(data, comparison.root.plan("old"))
        if other_files is None:
            return comparison, [edit] if edit else []
        first_difference = first_difference or other_files
    raise _refusal(str(first_difference))


def _data_differences(saved: dict[str, Any], node: Node) -> tuple[str | None, str | None]:
    """In the files' names and sizes, and in their contents."""
    if "base_names" in saved:
        return old_versions.other_files(saved, node), None
    own = Fingerprint(node)
    other_files = own.other_files(saved)
    return other_files, None if other_files else own.other_contents(saved)


def _refusal(difference: str) -> FailedPreconditionError:
    return FailedPreconditionError(f"the saved state is from another stream: {difference}")
