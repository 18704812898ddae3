"""How the engine uses the machine: python bench/engine.py DATA [PART...]

DATA is the folder of the yardstick's data. The parts are cores, limit, busy and cold.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from timing import SIX, files_of, medians, rate_of, steady_rate, stream_of
from yardstick.measure import WORKLOADS

import feedline as fl

LABEL = {"label": fl.FixedLenFeature([], "int64")}
CORES = len(os.sched_getaffinity(0))


def shares(stream: fl.Stream) -> tuple[float, float]:
    """The parts of a feed's CPU time that go to ordering, and to reading files."""

    def clocks() -> np.ndarray:
        stats = feed.stats()
        reading = sum(step.busy_seconds for step in stats.steps if step.name.startswith("read"))
        return np.array([time.process_time(), stats.ordering_seconds, reading])

    with stream.start() as feed:
        rate_of(feed, 0.5)
        before = clocks()
        rate_of(feed, 1)
        cpu, ordering, reading = clocks() - before
    return ordering / cpu, reading / cpu


def cores(data: Path) -> None:
    """Growth with workers, and the ordering thread's share of the CPU time."""
    counts = sorted({1, CORES, *(2**n for n in range(CORES.bit_length()))})
    jpeg = stream_of("jpeg", data)
    rates = medians(*(lambda n=n: steady_rate(jpeg, 1.5, num_threads=n) for n in counts))
    for count, rate in zip(counts, rates, strict=True):
        print(f"jpeg on {count} workers: {rate:,.0f} a second, {rate / rates[0]:.2f} times one")
    for workload in SIX:
        rounds = [shares(stream_of(workload, data)) for _ in range(3)]
        ordering, reading = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{workload}: ordering takes {ordering:.2%} of the CPU, enough for {1 / ordering:.0f} "
            f"cores; reading takes {reading:.1%}"
        )


def limit(data: Path) -> None:
    """The workload's inner loop alone on every core, from the time that one worker spends in it."""
    loops = {
        "jpeg": ("decode and resize", "map("),
        "clicks": ("parse", "parse_"),
        "tokens": ("parse", "parse_"),
        "tokens_gzip": ("read and inflate", "read"),
        "raw": ("read, check and copy", "read"),
        "slices": ("gather", None),
    }
    for workload, (name, label) in loops.items():
        stream = stream_of(workload, data)

        def bare(stream: fl.Stream = stream, label: str | None = label) -> float:
            with stream.start(num_threads=1) as feed:
                rate_of(feed, 1)
                stats = feed.stats()
            if label is None:
                return CORES * stats.steps[0].elements / stats.stacking_seconds
            steps = [step for step in stats.steps if step.name.startswith(label)]
            return CORES / sum(step.busy_seconds / step.elements for step in steps)

        alone, whole = medians(bare, lambda stream=stream: steady_rate(stream))
        print(
            f"{workload}: {name} alone {alone:,.0f} a second; the feed reaches {whole / alone:.0%}"
        )


def busy(data: Path) -> None:
    """What a feed adds to a step of 10 ms in pure Python, and what it uses when idle."""

    def ten_steps(fetch, turns: int) -> float:
        start = time.perf_counter()
        for _ in range(10):
            fetch()
            for _ in range(turns):
                pass
        return time.perf_counter() - start

    turns = round(10**5 * 0.1 / min(ten_steps(int, 10**5) for _ in range(9)))
    for workload in ("raw", "tokens"):
        with stream_of(workload, data).start() as feed:
            next(feed)
            pairs = [(ten_steps(int, turns), ten_steps(feed.__next__, turns)) for _ in range(40)]
            added = statistics.median(fed / alone - 1 for alone, fed in pairs)
            time.sleep(0.2)
            cpu = time.process_time()
            time.sleep(1)
            idle = time.process_time() - cpu
        print(f"{workload}: adds {added:.2%} to a step; idle, it uses {idle:.2%} of a core")


def cold(data: Path) -> None:
    """One pass over files that are not in the page cache, against `cat`."""
    for workload in ("raw", "jpeg", "clicks"):
        files = files_of(workload, data)
        labels = fl.read_tfrecords(files, cycle_length=4).parse_example(LABEL)
        records = labels.batch(WORKLOADS[workload].batch).map(len)

        def megabytes_a_second(read, cached: bool, files: list[str] = files) -> float:
            for name in () if cached else files:
                with open(name, "rb") as file:
                    os.fsync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            start = time.perf_counter()
            read()
            return sum(map(os.path.getsize, files)) / 1e6 / (time.perf_counter() - start)

        def cat(files: list[str] = files) -> None:
            subprocess.run(["cat", *files], stdout=subprocess.DEVNULL, check=True)

        peer, ours, cached = medians(
            lambda: megabytes_a_second(cat, cached=False),
            lambda records=records: megabytes_a_second(lambda: sum(records), cached=False),
            lambda records=records: megabytes_a_second(lambda: sum(records), cached=True),
            rounds=5,
        )
        print(
            f"{workload}: cold {ours:,.0f} MB/s, cat {peer:,.0f}, cached {cached:,.0f}: "
            f"{ours / min(peer, cached):.0%} of the lower"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, limit, busy, cold)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))
