"""`feedline verify` against `cat`, on cached files with records of several sizes.

Both are whole processes. Python's start weighs on files this small, so it is also taken out.
"""

import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

import feedline as fl

TOTAL_BYTES, SHARDS, PASSES, ROUNDS = 256 << 20, 8, 16, 3
VERIFY = [sys.executable, "-m", "feedline", "verify"]


def write(prefix, record_bytes):
    rng = np.random.default_rng(0)
    batch = {"data": rng.random((2**22 // record_bytes, record_bytes // 4), np.float32)}
    with fl.ShardedWriter(prefix, num_shards=SHARDS) as writer:
        for _ in range(TOTAL_BYTES // 2**22):
            writer.write_batch(batch)
    return writer.paths


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def compare(record_bytes):
    with tempfile.TemporaryDirectory() as folder:
        files = write(f"{folder}/data", record_bytes) * PASSES
        commands = [*VERIFY, *files], [*VERIFY, "/dev/null"], ["cat", *files]
        rounds = [list(map(seconds, commands)) for _ in range(ROUNDS)]
    ours, start, theirs = map(statistics.median, zip(*rounds, strict=True))
    gigabytes = TOTAL_BYTES * PASSES / 1e9
    print(
        f"records of {record_bytes:,} bytes: {gigabytes / ours:.1f} GB/s against "
        f"{gigabytes / theirs:.1f} for cat, {theirs / ours:.2f}x; "
        f"{theirs / (ours - start):.2f}x without the start"
    )


if __name__ == "__main__":
    for size in (200, 2000, 100_000):
        compare(size)
