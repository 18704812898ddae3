"""A global shuffle of `jpeg` from a loopback server that adds 30 ms to each request, against that
of the local files. It needs aiohttp and s3fs, and the yardstick's data.

The server and the store's driver take CPU time from the decoders. So it measures with every core
decoding, and with one core left to those two.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import files_of, medians, rate_of

import feedline as fl
from feedline import ops

SPEC = {"image": fl.FixedLenFeature([], "string"), "label": fl.FixedLenFeature([], "int64")}


@contextlib.contextmanager
def serving(folder, delay):
    command = [sys.executable, Path(__file__).with_name("range_server.py"), folder, str(delay)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.kill()


def shuffled(files, cache, storage_options=None):
    records = fl.TFRecordArray(files, cache_dir=cache, storage_options=storage_options)
    augment = ops.DecodeImage(channels=3), ops.RandomResizedCrop((224, 224)), ops.RandomFlip()
    rows = fl.from_rows(records, num_epochs=None, shuffle=True, seed=0)
    return rows.parse_example(SPEC).map(*augment, key="image").batch(256)


def measure(stream, threads, seconds, cpu_costs):
    """Examples a second. The warm-up uses up what was fetched while the first batch was made."""
    with stream.start(num_threads=threads) as feed:
        rate_of(feed, seconds / 2)
        cpu, start = time.process_time(), time.perf_counter()
        rate = rate_of(feed, seconds)
        cpu_costs.append((time.process_time() - cpu) / (time.perf_counter() - start) / rate)
        return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--delay", type=float, default=0.03)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    paths = files_of("jpeg", args.data)
    names = [os.path.relpath(path, args.data) for path in paths]
    with serving(args.data, args.delay) as endpoint, tempfile.TemporaryDirectory() as cache:
        s3 = {"endpoint_url": endpoint, "key": "made-up", "secret": "made-up"}
        s3["client_kwargs"] = {"region_name": "us-east-1"}
        streams = {
            "local": shuffled(paths, cache),
            "http": shuffled([f"{endpoint}/{name}" for name in names], cache),
            "s3": shuffled([f"s3://{name}" for name in names], cache, s3),
        }
        cores = len(os.sched_getaffinity(0))
        for threads in sorted({cores, max(cores - 1, 1)}):
            costs = {name: [] for name in streams}
            runs = [
                partial(measure, stream, threads, args.seconds, costs[name])
                for name, stream in streams.items()
            ]
            rates = medians(*runs, rounds=args.rounds)
            for name, rate in zip(streams, rates, strict=True):
                print(
                    f"{threads} of {cores} cores decode, {name}: {rate:.0f} examples/s, "
                    f"{rate / rates[0]:.0%} of local, {min(costs[name]) * 1e3:.2f} ms of CPU each"
                )


if __name__ == "__main__":
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    main()
