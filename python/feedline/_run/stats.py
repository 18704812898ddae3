"""What a feed has done, and what holds it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline._base.text import printable
from feedline._plan.builder import MeterLabel
from feedline._plan.stage import Role

_NANOSECOND = 1e-9
_LONGEST_NAME = 48


@dataclass(frozen=True)
class StepStats:
    """One stage, op or callable of a stream. Its counts include work ahead of the consumer.

    Args:
        name: The step, with its arguments.
        elements: How many it has handed on, or worked on.
        busy_seconds: Its time on the workers, or in the worker processes.
        waiting_seconds: Its time waiting for a file, a generator or a queue.
        bytes_held: In its pool, or read ahead.
        skipped: The elements that it has dropped as bad.
        row_by_row: The elements that it could not take as whole columns, which is faster.
        held_gil: Whether it kept other threads waiting.
        fused: Whether it runs as one with the op above, whose time includes its own.
        in_processes: Whether a callable ran in worker processes.
        why: The reason for that, or for staying on the threads.
        as_tickets: The elements that it handed on by the fastest path.

    Examples:
        >>> with fl.from_rows(range(5)).batch(2).start() as feed:
        ...     batches = list(feed)
        >>> [step.elements for step in feed.stats().steps]
        [5, 3]
    """

    name: str
    elements: int
    busy_seconds: float  # on the workers
    waiting_seconds: float  # for a file, a generator or a queue
    bytes_held: int
    skipped: int
    row_by_row: int = 0  # of its elements, which is slower than a column of them at once
    held_gil: bool = False  # False for a callable that was seen to let go of it
    fused: bool = False  # with the op above, whose time includes this one's
    in_processes: bool = False  # its time is then that of the worker processes
    why: str = ""  # a callable runs on the threads, or in processes
    as_tickets: int = 0  # of its elements, which the ordering thread handed on untouched

    def _remarks(self) -> str:
        share = "" if self.row_by_row >= self.elements else f"{self.row_by_row:,} "
        place = "in processes" if self.in_processes else "on threads"
        remarks = {
            f"{share}row by row": self.row_by_row,
            "held the GIL": self.held_gil,
            "fused": self.fused,
            f"{place}: {printable(self.why)}": self.why,
        }
        return ", ".join(text for text, applies in remarks.items() if applies)


@dataclass(frozen=True)
class FeedStats:
    """A snapshot of a feed. `dataclasses.asdict` gives plain data, and `str` a table.

    Args:
        steps: One for each stage, op and callable.
        skipped: The elements that `skip_errors` has dropped.
        num_threads: The workers.
        elapsed_seconds: Since the start.
        consumer_wait_seconds: How long your loop has waited for elements.
        ordering_seconds: The CPU time of the threads that decide the order.
        stacking_seconds: The workers' time outside the steps, mostly for stacking rows.
        advice: What holds the feed back, and what to change.

    Examples:
        >>> with fl.from_rows(range(5)).start() as feed:
        ...     rows = list(feed)
        >>> feed.stats().skipped
        0
    """

    steps: tuple[StepStats, ...]
    skipped: int
    num_threads: int
    elapsed_seconds: float
    consumer_wait_seconds: float
    ordering_seconds: float  # CPU time of the threads that decide the order
    stacking_seconds: float  # the workers' time outside the steps: gathering and stacking rows
    advice: str

    def __str__(self) -> str:
        rows = [("step", "elements", "busy s", "held MB", "")] + [
            (
                printable(
                    step.name.partition("(")[0] if len(step.name) > _LONGEST_NAME else step.name
                ),
                f"{step.elements:,}",
                f"{step.busy_seconds:.2f}",
                f"{step.bytes_held / 1e6:.1f}",
                step._remarks(),
            )
            for step in self.steps
        ]
        rows.append(("(stacking)", "", f"{self.stacking_seconds:.2f}", "", ""))
        rows.append(("(ordering)", "", f"{self.ordering_seconds:.2f}", "", ""))
        width = max(len(row[0]) for row in rows)
        lines = [f"{a:<{width}} {b:>13} {c:>8} {d:>8}  {e}".rstrip() for a, b, c, d, e in rows]
        summary = (
            f"{self.num_threads} workers; {self.skipped:,} skipped; the consumer waited "
            f"{self.consumer_wait_seconds:.2f} s of {self.elapsed_seconds:.2f} s."
        )
        return "\n".join([*lines, summary, printable(self.advice)])


def gather_stats(
    labels: Sequence[MeterLabel], counters: dict[str, Any], elapsed: float, num_threads: int
) -> FeedStats:
    labels, meters = _rows(labels, counters["meters"])
    steps = tuple(_step_stats(*row, elapsed) for row in zip(labels, meters, strict=True))
    in_steps = sum(
        meter["busy_ns"] * _NANOSECOND
        for meter, label in zip(meters, labels, strict=True)
        if label.role is not Role.READER
    )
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
        advice = _diagnose(
            steps, [label.role for label in labels], stacking, ordering, elapsed, num_threads
        )
    skipped = sum(step.skipped for step in steps)
    return FeedStats(steps, skipped, num_threads, elapsed, waited, ordering, stacking, advice)


def _rows(
    labels: Sequence[MeterLabel], meters: Sequence[dict[str, int]]
) -> tuple[list[MeterLabel], list[dict[str, int]]]:
    """Adds the lanes together, and leaves out what is hidden."""
    for label, meter in zip(reversed(labels), reversed(meters), strict=True):
        for name in meter if label.twin_of is not None else ():
            meters[label.twin_of or 0][name] += meter[name]
    shown = [
        i for i, one in enumerate(labels) if one.twin_of is None and one.role is not Role.HIDDEN
    ]
    return [labels[i] for i in shown], [meters[i] for i in shown]


def _step_stats(label: MeterLabel, meter: dict[str, int], elapsed: float) -> StepStats:
    place = label.whereabouts
    is_callable = place is not None and label.role is not Role.SUPPLIER
    held_gil = meter["gil_uses"] > 0 if place is None else not place.in_processes
    # Other threads were inside it at the same time, and none had to wait to get in.
    is_shared = meter["callable_ns"] * _NANOSECOND > 1.3 * elapsed
    held_gil &= not (is_shared and meter["gil_wait_ns"] < meter["callable_ns"] / 5)
    return StepStats(
        name=label.name,
        # The work of a step is put off, so what it hands on says little.
        elements=meter["worked_on" if label.role is Role.STEP else "handed_on"],
        busy_seconds=meter["callable_ns" if is_callable else "busy_ns"] * _NANOSECOND,
        waiting_seconds=meter["waiting_ns"] * _NANOSECOND,
        bytes_held=meter["bytes"],
        skipped=meter["skipped"],
        row_by_row=0
        if label.takes_batches or (place and place.in_processes)
        else meter["row_by_row"],
        held_gil=held_gil,
        in_processes=place is not None and place.in_processes,
        why=place.reason if place else "",
        as_tickets=meter["as_tickets"],
        fused=label.fused and meter["worked_on"] > 0,
    )


def _diagnose(
    steps: Sequence[StepStats],
    roles: Sequence[Role],
    stacking: float,
    ordering: float,
    elapsed: float,
    num_threads: int,
) -> str:
    rows = list(zip(steps, roles, strict=True))
    busiest, busiest_role = max(rows, key=lambda row: row[0].busy_seconds)
    awaited, awaited_role = max(rows, key=lambda row: row[0].waiting_seconds)
    load = (sum(step.busy_seconds for step in steps) + stacking) / (elapsed * num_threads)
    if awaited.waiting_seconds > elapsed / 2 and awaited_role is Role.SUPPLIER:
        return f"The feed waits for {awaited.name}: speed up what fills it, or move work into map."
    if ordering > 0.8 * elapsed:
        return (
            "The thread that orders the elements is the limit: use larger records, or more ranks."
        )
    if stacking > busiest.busy_seconds:
        return "Stacking rows takes most of the time: raise num_threads if cores are free."
    if busiest_role is Role.READER:
        change = (
            "raise cycle_length, so that more files are read at once"
            if load < 0.7
            else ("raise num_threads, or store the files uncompressed or on faster storage")
        )
        return f"Reading takes most of the time: {change}."
    if busiest.held_gil and num_threads == 1:
        return (
            f"{busiest.name} takes most of the time, in Python: raise num_threads, "
            "and only if that does not help, pass num_processes."
        )
    if busiest.held_gil:
        return (
            f"{busiest.name} takes most of the time, in Python, which holds the GIL: "
            "pass num_processes, use fl.ops, or do its work on whole batches."
        )
    if busiest.in_processes:
        return f"{busiest.name} takes most of the time: raise num_processes if cores are free."
    return f"{busiest.name} takes most of the time: raise num_threads if cores are free."
