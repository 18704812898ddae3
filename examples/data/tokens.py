"""Tokenised documents, written to shards in the current folder and packed into full rows."""

import numpy as np

import feedline as fl

rng = np.random.default_rng(0)
row_splits = np.cumsum([0, *rng.integers(1, 300, size=100)])
documents = fl.Ragged(rng.integers(1, 50_000, size=row_splits[-1]), row_splits)

with fl.ShardedWriter("tokens", num_shards=4) as writer:
    writer.write_batch({"tokens": documents})

batches = (
    fl.read_tfrecords(writer.paths, shuffle=True, seed=0)
    .parse_example({"tokens": fl.VarLenFeature("int64")})
    .shuffle(10_000)
    .pack("tokens", 1024)
    .batch(8)
)
# Attention should stay within a segment. Segment 0 is the padding of the last row.
packed = sum(np.count_nonzero(batch["segment_ids"]) for batch in batches)
print(f"packed {packed} of {row_splits[-1]} tokens")
