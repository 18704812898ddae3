"""The command line and the timing loop of recipes.py, tabular.py and media.py."""

import argparse
import contextlib
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

Batches = Iterable[dict[str, Any]]
System = Callable[[str, Path], Batches]


def names(folder: Path, name: str) -> list[str]:
    return sorted(map(str, (folder / name).iterdir()))


def cpu_seconds() -> float:
    """Of this process and its workers."""
    me, total = psutil.Process(), 0.0
    for process in me, *me.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def rates(batches: Iterator[dict[str, Any]], key: str, seconds: float) -> tuple[float, float]:
    """Examples a second, and examples a CPU second. The rows at `key` count them."""
    cpu, start, count = cpu_seconds(), time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        count += len(next(batches)[key])
    return count / elapsed, count / max(cpu_seconds() - cpu, 1e-9)


def main(
    description: str | None,
    make: Callable[[Path], None],
    systems: Mapping[str, System],
    recipes: Sequence[str],
) -> None:
    """Writes the data, or times one recipe on one system and prints a JSON line."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("system", choices=["make", *systems])
    parser.add_argument("recipe", nargs="?", choices=recipes)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--seconds", type=float, default=8)
    args = parser.parse_args()
    if args.system == "make":
        return make(args.dir)

    launched = time.perf_counter()
    batches = iter(systems[args.system](args.recipe, args.dir))
    first = next(batches)
    first_batch = time.perf_counter() - launched
    key = "labels" if "labels" in first else "label"
    del first

    rates(batches, key, args.seconds / 2)  # Drain what was prefetched.
    wall, cpu = rates(batches, key, args.seconds)
    result = {
        "examples_per_s": round(wall, 1),
        "examples_per_cpu_s": round(cpu, 1),
        "first_batch_s": round(first_batch, 2),
    }
    print(json.dumps({"system": args.system, "recipe": args.recipe, **result}), flush=True)
