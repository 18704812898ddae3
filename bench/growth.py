"""How time and memory grow with the input: python bench/growth.py DATA

It copies the yardstick's files, in DATA, to ten times their size in a temporary folder, and writes
records of 10 and 100 MB there. Each pass runs in a process of its own, for its peak memory.
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from timing import files_of, stream_of
from yardstick.measure import WORKLOADS

import feedline as fl

ROWS = {"clicks": 200_000, "tokens_gzip": 40_000, "raw": 50_000, "jpeg": 1000}


def one_pass(stream: fl.Stream) -> str:
    start = time.perf_counter()
    for _ in stream:
        pass
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "HWM" in line
    )
    return f"{time.perf_counter() - start:.2f} s, {int(peak.split()[1]) // 1024} MB"


def in_new_process(stream: fl.Stream) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(one_pass, stream).result()


def main(data: Path, scratch: Path) -> None:
    for workload, rows in ROWS.items():
        (scratch / workload).mkdir()
        for name in files_of(workload, data):
            (scratch / workload / os.path.basename(name)).write_bytes(Path(name).read_bytes() * 10)
        steps = rows // WORKLOADS[workload].batch
        small = in_new_process(stream_of(workload, data).take(steps))
        large = in_new_process(stream_of(workload, scratch).take(10 * steps))
        print(f"{workload}: {small}; at ten times the size, {large}")
        shutil.rmtree(scratch / workload)

    for megabytes in (10, 100):
        with fl.TFRecordWriter(scratch / "large") as writer:
            for _ in range(10):
                writer.write({"x": np.ones(megabytes * 250_000, np.float32)})
        stream = fl.read_tfrecords(scratch / "large").parse_example()
        print(f"ten records of {megabytes} MB: {in_new_process(stream)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
