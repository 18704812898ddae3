"""The CPU time that the trainer's process spends on a recipe with Ray's workers, and without.

    python bench/ray_workers.py DATA [RECIPE...]

The cluster is one node on loopback, so batches come through Ray's shared memory.
"""

import argparse
import functools
import importlib
import sys
import time
from pathlib import Path

from timing import medians

import feedline as fl

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE / "yardstick"), str(HERE.parent / "tests/helpers")]
MODULE_OF = {"dino": "recipes", "deit": "recipes", "video": "media", "speech": "media"}


def cpu_seconds_for_a_batch(stream: fl.Stream, seconds: float, **options: object) -> float:
    """Of all this process's threads, Ray's included."""
    with stream.start(**options) as feed:
        for _ in range(8):
            next(feed)
        due, start, count = time.monotonic() + seconds, time.process_time(), 0
        while time.monotonic() < due:
            next(feed)
            count += 1
        return (time.process_time() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("recipes", nargs="*", default=["dino", "video"])
    parser.add_argument("--seconds", type=float, default=6)
    args = parser.parse_args()

    import local_ray

    from feedline.ray import Workers

    print("| Recipe | Share | With 2 workers, ms a batch | Without |\n|---|---|---|---|")
    with local_ray.cluster(object_store_memory=10**9):
        for recipe in args.recipes:
            stream = importlib.import_module(MODULE_OF[recipe]).feedline(recipe, args.data)
            measure = functools.partial(cpu_seconds_for_a_batch, stream, args.seconds)
            remote, local = medians(functools.partial(measure, workers=Workers(2)), measure)
            cells = f"{remote / local:.2f}", f"{1e3 * remote:.1f}", f"{1e3 * local:.1f}"
            print(f"| `{recipe}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
