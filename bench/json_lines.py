"""`parse_json` and `feedline pack` against Python's `json`, on three kinds of lines.

    python json_lines.py [FOLDER]

FOLDER holds another version of the `feedline` package, whose `pack` is then timed too. Times are
CPU seconds. Those of `pack` are of whole processes, with and without Python's start.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import feedline as fl

rng = random.Random(0)
WORDS = ["".join(rng.choices("etaoinshrdlué", k=rng.randint(1, 9))) for _ in range(5000)]


def text(words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words))


# Each kind has its number of lines, the maker of one, and a feature to parse.
KINDS: dict[str, tuple[int, Callable[[int], dict[str, Any]], dict[str, Any]]] = {
    "table": (
        200_000,
        lambda i: {"id": i, "price": rng.random(), "name": text(2), "at": {"x": i % 9, "y": 1.5}},
        {"price": fl.FixedLenFeature([], "float32")},
    ),
    "documents": (
        40_000,
        lambda i: {"id": i, "url": text(3), "text": text(rng.randint(50, 1000))},
        {"text": fl.FixedLenFeature([], "string")},
    ),
    "tokens": (
        20_000,
        lambda i: {"id": i, "tokens": rng.choices(range(50_000), k=512)},
        {"tokens": fl.VarLenFeature("int64")},
    ),
}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def pack_seconds(lines: Path, package: str | None) -> float:
    environment = os.environ | ({"PYTHONPATH": package} if package else {})
    with tempfile.TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "feedline", "pack", lines, f"{folder}/out"]
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(name: str, folder: Path, other: str | None) -> None:
    count, make, features = KINDS[name]
    lines, single = folder / name, folder / "single"
    lines.write_text("".join(json.dumps(make(i)) + "\n" for i in range(count)))
    single.write_text(json.dumps(make(0)))
    batches = fl.read_lines(lines).parse_json(features).batch(256)
    ours = cpu_seconds(lambda: sum(1 for _ in batches))
    with lines.open("rb") as file:
        python = cpu_seconds(lambda: sum(1 for _ in map(json.loads, file)))
    print(f"{name}: parse_json {count / ours:,.0f} lines/s, {python / ours:.1f}x json.loads")
    packing, start = pack_seconds(lines, None), pack_seconds(single, None)
    print(f"{name}: pack {count / packing:,.0f} lines/s")
    if other:
        theirs, their_start = pack_seconds(lines, other), pack_seconds(single, other)
        print(
            f"{name}: pack {theirs / packing:.1f}x the other version; "
            f"{(theirs - their_start) / (packing - start):.1f}x without the start"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in KINDS:
            compare(kind, Path(scratch), sys.argv[1] if len(sys.argv) > 1 else None)
