"""The global shuffle, resuming and splitting over a TFRecordArray: python bench/indexed.py DATA"""

import sys
import time
from pathlib import Path

from timing import files_of, medians, steady_rate, stream_of
from yardstick.measure import WORKLOADS

import feedline as fl

OPS = {
    "raw": [fl.ops.DecodeRaw("uint8", (32, 32, 3))],
    "jpeg": [fl.ops.DecodeImage(), fl.ops.RandomResizedCrop(224), fl.ops.RandomFlip()],
}


def shuffled_rows(workload: str, data: Path) -> fl.Stream:
    spec = {key: fl.FixedLenFeature(*one) for key, one in WORKLOADS[workload].features.items()}
    records = fl.slice_input_producer(fl.TFRecordArray(files_of(workload, data)), seed=0)
    return records.parse_example(spec).map(*OPS[workload], key="image")


def seconds_to_first_batch(stream: fl.Stream, state: dict | None) -> float:
    start = time.perf_counter()
    with stream.start(state=state) as feed:
        next(feed)
        return time.perf_counter() - start


def main(data: Path) -> None:
    for workload in OPS:
        indexed = shuffled_rows(workload, data).batch(WORKLOADS[workload].batch)
        streams = indexed, stream_of(workload, data)
        ours, pooled = medians(*(lambda one=one: steady_rate(one) for one in streams))
        print(f"{workload}: the global shuffle keeps {ours / pooled:.0%} of the pooled rate")

    rows = shuffled_rows("raw", data)
    late = rows.skip(256 * 999_999).batch(256)
    with late.start() as feed:
        next(feed)
        state = feed.state_dict()  # after as many rows as 1,000,000 steps take
    resumed, fresh = medians(
        lambda: seconds_to_first_batch(late, state),
        lambda: seconds_to_first_batch(rows.batch(256), None),
        rounds=101,
    )
    print(f"first batch: {resumed * 1e3:.2f} ms at step 1,000,000, {fresh * 1e3:.2f} ms at step 0")

    shares = [rows.batch(256 * n, remainder="drop").split_batches(n // 2, n) for n in (1, 1024)]
    alone, among_many = medians(*(lambda one=one: steady_rate(one) for one in shares))
    print(f"a rank's 256 rows cost {alone / among_many:.2f} times as much among 1,024 ranks")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
