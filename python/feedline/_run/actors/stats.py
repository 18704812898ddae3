"""The statistics of all the actors as one."""

import dataclasses
from collections.abc import Sequence

from feedline._plan.site import Site
from feedline._plan.stage import Role, ValueStage
from feedline._run.actors.division import Division
from feedline._run.stats import FeedStats, StepStats

_SUMS = ("elements", "busy_seconds", "waiting_seconds", "bytes_held", "row_by_row", "as_tickets")


def repeated_work(root: Site, division: Division) -> str:
    """Says what the members of a team all do, if that is more than to order row numbers."""
    sites = list(root.walk())
    seeing = [site.stage.kind for site in sites if isinstance(site.stage, ValueStage)]
    reads = any(site.stage.role in (Role.READER, Role.SUPPLIER) for site in sites)
    if all(team.size == 1 for team in division.teams) or not (seeing or reads):
        return ""
    what = f"reading, and all the work ahead of {seeing[-1]}" if seeing else "reading"
    if division.obstacle:
        remedy = f"Dividing by lanes would end that, but {division.obstacle}."
    else:
        remedy = "As many lanes as workers, on each rank, would end that."
    return f"The workers repeat each other's {what}. {remedy}"


def joined_stats(own: FeedStats, teams: Sequence[Sequence[FeedStats]], repeated: str) -> FeedStats:
    """`own` is of the feed that receives. Work is added up, and so shows what is repeated."""
    every = [one for team in teams for one in team]
    rows: dict[tuple[int, str], StepStats] = {}
    for team in teams:
        for member in team:
            for place, step in enumerate(member.steps):
                key = place, step.name.partition("(")[0]
                rows[key] = _added(rows[key], step, member is team[0]) if key in rows else step
    waits = every and own.consumer_wait_seconds >= 0.1 * own.elapsed_seconds
    advice = f"Add workers, or on each: {every[0].advice}" if waits else own.advice
    return dataclasses.replace(
        own,
        steps=tuple(rows.values()),
        skipped=sum(step.skipped for step in rows.values()),
        num_threads=sum(one.num_threads for one in every),
        ordering_seconds=sum(one.ordering_seconds for one in every),
        stacking_seconds=sum(one.stacking_seconds for one in every),
        advice=f"{advice} {repeated}".strip(),
    )


def _added(total: StepStats, step: StepStats, is_leader: bool) -> StepStats:
    """The members of a team skip the same elements."""
    sums = {name: getattr(total, name) + getattr(step, name) for name in _SUMS}
    skipped = total.skipped + step.skipped if is_leader else total.skipped
    return dataclasses.replace(total, **sums, skipped=skipped)
