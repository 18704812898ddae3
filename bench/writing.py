"""`ShardedWriter.write_batch` against building Examples with TensorFlow, on rows of tokens.

Both write one plain file in the temporary folder. Only feedline's time includes an fsync.
"""

import statistics
import tempfile
import time

import numpy as np
import tensorflow as tf

import feedline as fl

ROWS, LENGTH, BATCH, ROUNDS = 8192, 1024, 256, 5


def with_feedline(tokens, path):
    with fl.ShardedWriter(path, num_shards=1) as writer:
        for first in range(0, ROWS, BATCH):
            writer.write_batch({"tokens": tokens[first : first + BATCH]})


def with_tensorflow(tokens, path, convert):
    with tf.io.TFRecordWriter(path) as writer:
        for row in tokens:
            feature = tf.train.Feature(int64_list=tf.train.Int64List(value=convert(row)))
            example = tf.train.Example(features=tf.train.Features(feature={"tokens": feature}))
            writer.write(example.SerializeToString())


def rows_per_second(write, tokens, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        write(tokens, f"{folder}/tokens", *arguments)
        return ROWS / (time.perf_counter() - start)


if __name__ == "__main__":
    tokens = np.random.default_rng(0).integers(0, 50_000, (ROWS, LENGTH), np.int32)
    rounds = [
        (
            rows_per_second(with_feedline, tokens),
            rows_per_second(with_tensorflow, tokens, np.asarray),
            rows_per_second(with_tensorflow, tokens, np.ndarray.tolist),
        )
        for _ in range(ROUNDS)
    ]
    ours, *theirs = map(statistics.median, zip(*rounds, strict=True))
    for given, rate in zip(("arrays", "lists"), theirs, strict=True):
        print(f"{ours:,.0f} rows/s against {rate:,.0f} for Examples of {given}, {ours / rate:.1f}x")
