"""What a feed has done, and what holds it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline._base.text import printable

_NANOSECOND = 1e-9
_PYTHON_STEPS = ("random_map", "filter", "flat_map")


@dataclass(frozen=True)
class StepStats:
    """One step of a stream. Its counts include the work done ahead of the consumer."""

    name: str
    elements: int
    busy_seconds: float  # on the workers
    waiting_seconds: float  # for a file, a generator or a queue
    bytes_held: int
    skipped: int


@dataclass(frozen=True)
class FeedStats:
    """A snapshot of a feed. `dataclasses.asdict` gives plain data, and `str` a table."""

    steps: tuple[StepStats, ...]
    skipped: int
    num_threads: int
    elapsed_seconds: float
    consumer_wait_seconds: float
    ordering_seconds: float  # CPU time of the threads that decide the order
    stacking_seconds: float  # the workers' time outside the steps: gathering and stacking rows
    advice: str

    def __str__(self) -> str:
        rows = [("step", "elements", "busy s", "held MB")] + [
            (
                printable(step.name.partition("(")[0] if len(step.name) > 48 else step.name),
                f"{step.elements:,}",
                f"{step.busy_seconds:.2f}",
                f"{step.bytes_held / 1e6:.1f}",
            )
            for step in self.steps
        ]
        rows.append(("(stacking)", "", f"{self.stacking_seconds:.2f}", ""))
        rows.append(("(ordering)", "", f"{self.ordering_seconds:.2f}", ""))
        width = max(len(row[0]) for row in rows)
        lines = [f"{a:<{width}} {b:>13} {c:>8} {d:>8}".rstrip() for a, b, c, d in rows]
        summary = (
            f"{self.num_threads} workers; {self.skipped:,} skipped; the consumer waited "
            f"{self.consumer_wait_seconds:.2f} s of {self.elapsed_seconds:.2f} s."
        )
        return "\n".join([*lines, summary, printable(self.advice)])


def gather_stats(
    labels: Sequence[str], counters: dict[str, Any], elapsed: float, num_threads: int
) -> FeedStats:
    steps = tuple(
        StepStats(
            name=label,
            elements=meter["worked_on"] if _is_map(label) else meter["handed_on"],
            busy_seconds=meter["busy_ns"] * _NANOSECOND,
            waiting_seconds=meter["waiting_ns"] * _NANOSECOND,
            bytes_held=meter["bytes"],
            skipped=meter["skipped"],
        )
        for label, meter in zip(labels, counters["meters"], strict=True)
    )
    in_steps = sum(step.busy_seconds for step in steps if not step.name.startswith("read("))
    stacking = max(counters["assembly_ns"] * _NANOSECOND - in_steps, 0.0)
    converting = counters["converting_ns"] * _NANOSECOND
    waited = counters["consumer_waiting_ns"] * _NANOSECOND + converting
    ordering = counters["ordering_ns"] * _NANOSECOND
    if waited < 0.1 * elapsed:
        advice = (
            "The feed keeps up: the consumer is the slower side, so nothing here needs to change."
        )
    elif converting > waited / 2:
        advice = (
            "Making Python objects takes most of the time: take batches, "
            "and decode their strings with fl.ops or leave them out."
        )
    else:
        advice = _diagnose(steps, stacking, ordering, elapsed, num_threads)
    skipped = sum(step.skipped for step in steps)
    return FeedStats(steps, skipped, num_threads, elapsed, waited, ordering, stacking, advice)


def _is_map(label: str) -> bool:
    """Work on these is put off, so what they hand on says little."""
    return label.startswith(("map(", "random_map", "parse_"))


def _diagnose(
    steps: Sequence[StepStats], stacking: float, ordering: float, elapsed: float, num_threads: int
) -> str:
    busiest = max(steps, key=lambda step: step.busy_seconds)
    awaited = max(steps, key=lambda step: step.waiting_seconds)
    load = (sum(step.busy_seconds for step in steps) + stacking) / (elapsed * num_threads)
    if awaited.waiting_seconds > elapsed / 2 and awaited.name.startswith("from_"):
        return f"The feed waits for {awaited.name}: speed up what fills it, or move work into map."
    if ordering > 0.8 * elapsed:
        return (
            "The thread that orders the elements is the limit: use larger records, or more ranks."
        )
    if stacking > busiest.busy_seconds:
        return "Stacking rows takes most of the time: raise num_threads if cores are free."
    if busiest.name.startswith("read("):
        change = (
            "raise cycle_length, so that more files are read at once"
            if load < 0.7
            else ("raise num_threads, or store the files uncompressed or on faster storage")
        )
        return f"Reading takes most of the time: {change}."
    if "callable" in busiest.name or busiest.name in _PYTHON_STEPS:
        return (
            f"{busiest.name} takes most of the time, in Python, which holds the GIL: "
            "use fl.ops, or do its work on whole batches."
        )
    return f"{busiest.name} takes most of the time: raise num_threads if cores are free."
