"""The client's CPU time for a shuffled `jpeg` row from S3, against that from local files.

Needs s3fs, SeaweedFS's `weed` on the PATH, and the yardstick's data. The server is on loopback,
behind a proxy that adds 30 ms to each request. The client is a process of its own, and each of its
runs is a whole feed, from its start to its last batch.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import files_of

import feedline as fl
from feedline import ops

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "helpers"))
import s3_server

SPEC = {"image": fl.FixedLenFeature([], "string"), "label": fl.FixedLenFeature([], "int64")}
URLS = f"s3://{s3_server.BUCKET}/jpeg/*"
POOL = 500


def decoded(records):
    augment = ops.DecodeImage(channels=3), ops.RandomResizedCrop((224, 224)), ops.RandomFlip()
    return records.parse_example(SPEC).map(*augment, key="image").batch(64)


def cpu_for_a_row(records, **options):
    start = time.process_time()
    with decoded(records).start(**options) as feed:
        rows = sum(len(batch["label"]) for batch in feed)
    return (time.process_time() - start) / rows


def client(paths, port, folder, epochs, rounds):
    """Each way's median CPU time for a row, and its median ratio to a local run just before it."""
    options = s3_server.s3_options(port)
    order = {"num_epochs": epochs, "shuffle": True, "seed": 0}
    local = fl.from_rows(fl.TFRecordArray(paths, cache_dir=folder), **order)
    remote = fl.TFRecordArray(URLS, cache_dir=folder, storage_options=options)
    streamed = fl.read_tfrecords(URLS, storage_options=options, **order).shuffle(POOL)
    once = fl.from_rows(remote, shuffle=True, seed=0)
    cache = {"disk_cache": f"{folder}/warm"}
    cpu_for_a_row(once, **cache)
    ways = {
        "global shuffle": lambda: cpu_for_a_row(fl.from_rows(remote, **order)),
        "block=32": lambda: cpu_for_a_row(fl.from_rows(remote, **order, block=32).shuffle(POOL)),
        "streamed": lambda: cpu_for_a_row(streamed),
        "filling a cache": lambda: cpu_for_a_row(once, disk_cache=tempfile.mkdtemp(dir=folder)),
        "warm cache": lambda: cpu_for_a_row(fl.from_rows(remote, **order), **cache),
    }
    pairs = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            pairs[name].append((cpu_for_a_row(local), way()))
    pairs = {"local": [(one, one) for some in pairs.values() for one, _ in some]} | pairs
    return {
        name: (statistics.median(b for _, b in some), statistics.median(b / a for a, b in some))
        for name, some in pairs.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--delay", type=float, default=0.03)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    paths = files_of("jpeg", args.data)
    with tempfile.TemporaryDirectory() as folder, s3_server.seaweedfs(Path(folder)) as port:
        with s3_server.s3_urls_lead_to(port) as fs:
            fs.put(paths, URLS.removesuffix("*"))
        spawning = multiprocessing.get_context("spawn")
        with s3_server.Proxy(port) as proxy, ProcessPoolExecutor(1, spawning) as process:
            proxy.delay = args.delay
            arguments = paths, proxy.port, f"{folder}/client", args.epochs, args.rounds
            for name, (seconds, ratio) in process.submit(client, *arguments).result().items():
                print(f"{name}: {seconds * 1e3:.2f} ms of CPU a row, {ratio:.2f} times local")


if __name__ == "__main__":
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    main()
