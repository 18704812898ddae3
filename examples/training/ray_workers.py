"""Sends one stream to the workers of a Ray cluster, each of which takes its share of every batch.

    python make_data.py data
    python ray_workers.py data

Ray starts a local cluster unless `RAY_ADDRESS` names one. All nodes must see the files.
"""

import sys
from collections import Counter
from pathlib import Path

import ray

import feedline as fl

WORKERS = 2


@ray.remote(num_cpus=1)
def count_labels(stream, rank):
    counts = Counter()
    for batch in stream.split_batches(rank, WORKERS).start(num_threads=1):
        counts.update(batch["label"][batch["valid"]].tolist())
    return counts


def main(folder):
    stream = (
        fl.read_tfrecords(Path(folder).resolve() / "train-*", shuffle=True, seed=0)
        .parse_example({"label": fl.FixedLenFeature([], "int64")})
        .batch(32, remainder="pad")
    )
    shares = ray.get([count_labels.remote(stream, rank) for rank in range(WORKERS)])
    print("records for each label:", sorted(sum(shares, Counter()).items()))


if __name__ == "__main__":
    main(sys.argv[1])
