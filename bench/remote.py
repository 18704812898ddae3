"""Sequential reading from S3 on loopback, with and without 30 ms added to each request.

Needs s3fs, and SeaweedFS's `weed` on the PATH. Both cases go through the same proxy.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import feedline as fl

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "helpers"))
import s3_server

RECORD_BYTES = 100_000
ROUNDS = 3


def upload(files, megabytes):
    record = random.Random(0).randbytes(RECORD_BYTES)
    for index in range(files):
        with fl.TFRecordWriter(f"s3://bucket/train-{index}") as writer:
            for _ in range(megabytes * 10**6 // RECORD_BYTES):
                writer.write(record)


def megabytes_per_second(proxy, delay):
    proxy.delay = delay
    start = time.perf_counter()
    total = sum(map(len, fl.read_tfrecords("s3://bucket/train-*")))
    return total / 1e6 / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=4)
    parser.add_argument("--megabytes", type=int, default=128, help="of each file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, s3_server.seaweedfs(Path(folder)) as port:
        with s3_server.s3_urls_lead_to(port):
            upload(args.files, args.megabytes)
        with s3_server.Proxy(port) as proxy, s3_server.s3_urls_lead_to(proxy.port):
            rounds = [[megabytes_per_second(proxy, d) for d in (0, 0.03)] for _ in range(ROUNDS)]
    near, far = map(statistics.median, zip(*rounds, strict=True))
    print(f"{near:.0f} MB/s, and {far:.0f} MB/s with 30 ms added: {far / near:.0%}")


if __name__ == "__main__":
    main()
