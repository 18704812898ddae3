"""What the engine's benchmarks share."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from yardstick.measure import WORKLOADS, feedline

import feedline as fl

SIX = ("jpeg", "clicks", "tokens", "tokens_gzip", "raw", "slices")


def files_of(workload: str, data: Path) -> list[str]:
    return sorted(map(str, (data / workload).glob("data.*")))


def stream_of(workload: str, data: Path) -> fl.Stream:
    return feedline(workload, WORKLOADS[workload], files_of(workload, data))


def rate_of(feed: fl.Feed, seconds: float) -> float:
    """Examples a second."""
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        count += len(next(feed)["label"])
    return count / elapsed


def steady_rate(stream: fl.Stream, seconds: float = 1.0, **options: int) -> float:
    with stream.start(**options) as feed:
        next(feed)
        rate_of(feed, seconds / 3)
        return rate_of(feed, seconds)


def medians(*measures: Callable[[], float], rounds: int = 3) -> list[float]:
    """The measures alternate, so that a noisy machine treats them alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
