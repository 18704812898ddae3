"""Pure Python in worker processes: python bench/processes.py"""

import time

import numpy as np
from timing import medians, steady_rate

import feedline as fl


def spin(turns: int) -> float:
    start = time.perf_counter()
    for _ in range(turns):
        pass
    return time.perf_counter() - start


def share_of_the_gil(stream: fl.Stream, **options: int) -> float:
    """The share of its time that a loop in pure Python runs or waits for a core."""

    def seconds_runnable() -> float:
        with open("/proc/thread-self/schedstat") as times:
            return sum(map(int, times.read().split()[:2])) / 1e9

    with stream.start(prefetch=10**6, **options) as feed:  # so that the feed never rests
        next(feed)
        before = seconds_runnable()
        elapsed = sum(spin(10**6) for _ in range(100))
        return (seconds_runnable() - before) / elapsed


def main() -> None:
    turns = round(10**6 * 0.002 / min(spin(10**6) for _ in range(9)))
    rows = fl.from_rows({"label": np.arange(10**6)}, num_epochs=None)
    slow = rows.map(lambda label: label + 0 * spin(turns), key="label").batch(32)
    one, two = medians(*(lambda n=n: steady_rate(slow, 3, num_processes=n) for n in (1, 2)))
    print(f"a map of 2 ms: {one:.0f} a second on one process, {two:.0f} on two: {two / one:.2f}")
    quick = rows.map(abs, key="label").batch(256)
    rates = medians(*(lambda n=n: steady_rate(quick, num_processes=n) for n in (0, 1)))
    print("a trivial map: {:,.0f} a second on threads, {:,.0f} on one process".format(*rates))
    for name, options in {"threads": {"num_threads": 4}, "processes": {"num_processes": 4}}.items():
        share = share_of_the_gil(slow, **options)
        print(f"beside four {name}, a training thread has {share:.1%} of the GIL")


if __name__ == "__main__":
    main()
