"""Trains a linear classifier with each batch spread over all of JAX's devices.

    python make_data.py data
    python jax_train.py data

On several hosts, call `jax.distributed.initialize()` first; nothing else changes.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import feedline as fl
from feedline.jax import Loader, rank_and_size

FEATURES = {"image": fl.FixedLenFeature([], "string"), "label": fl.FixedLenFeature([], "int64")}


def loss_of(weights, batch):
    logits = (batch["image"] / 255 - 0.35) @ weights
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(logits) * jax.nn.one_hot(batch["label"], 4), 1))


@jax.jit
def train_step(weights, batch):
    loss, gradient = jax.value_and_grad(loss_of)(weights, batch)
    return weights - 0.5 * gradient, loss


def main(folder):
    by_rows = NamedSharding(Mesh(np.array(jax.devices()), "rows"), PartitionSpec("rows"))
    stream = (
        fl.read_tfrecords(f"{folder}/train-*", shuffle=True, seed=0)
        .parse_example(FEATURES)
        .map(fl.ops.DecodeRaw("uint8"), key="image")
        .shuffle(100)
        .batch(24, remainder="drop")
        .split_batches(*rank_and_size(by_rows))
    )
    loader = Loader(stream, sharding=by_rows)

    weights = np.zeros((64, 4), np.float32)
    for epoch in range(3):
        for batch in loader:
            weights, loss = train_step(weights, batch)
        print(f"epoch {epoch}: loss {loss:.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
