"""Writes TFRecord shards, and trains a small NumPy classifier from them."""

import tempfile
import time
from pathlib import Path

import numpy as np

import feedline as fl

CLASSES, WIDTH, SHARDS, ROWS_PER_SHARD = 10, 64, 4, 5000
FEATURES = {"x": fl.FixedLenFeature([WIDTH], "float32"), "label": fl.FixedLenFeature([], "int64")}


def write_shards(folder: Path) -> None:
    """Each class is a noisy cloud of points."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.5, (CLASSES, WIDTH))
    for shard in range(SHARDS):
        with fl.TFRecordWriter(folder / f"train-{shard:05}") as writer:
            for label in rng.integers(CLASSES, size=ROWS_PER_SHARD):
                writer.write({"x": rng.normal(centres[label]), "label": label})


def train_step(weights: np.ndarray, x: np.ndarray, label: np.ndarray) -> float:
    """One step of softmax regression. Updates `weights`, and returns the loss before that."""
    scores = np.exp(x @ weights)
    chances = scores / scores.sum(axis=1, keepdims=True)
    weights -= 0.05 * x.T @ (chances - np.eye(CLASSES)[label]) / len(x)
    return float(-np.log(chances[np.arange(len(x)), label]).mean())


def main(folder: Path) -> None:
    write_shards(folder)
    batches = (
        fl.read_tfrecords(folder / "train-*", shuffle=True, seed=0, num_epochs=None)
        .parse_example(FEATURES)
        .shuffle(2000)
        .batch(256)
    )

    weights = np.zeros((WIDTH, CLASSES))
    for step, batch in enumerate(batches.take(501)):
        loss = train_step(weights, batch["x"], batch["label"])
        if step % 100 == 0:
            print(f"step {step:3}  loss {loss:.3f}")

    start = time.perf_counter()
    examples = sum(len(batch["label"]) for batch in batches.take(4000))
    print(f"the feed alone gives {examples / (time.perf_counter() - start):,.0f} examples a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
