"""Crops, normalises and batches 25 images for two epochs: in order, then shuffled."""

import numpy as np

import feedline as fl

data = {"image": np.random.randint(0, 256, (25, 32, 32, 3), np.uint8), "label": np.arange(25)}
examples = fl.slice_input_producer(data, num_epochs=2, shuffle=False).map(
    fl.ops.RandomCrop(24), fl.ops.Normalize(mean=[0.5] * 3, std=[0.29] * 3), key="image"
)

for batches in examples.batch(10), examples.shuffle_batch(10, min_after_dequeue=20):
    for batch in batches:
        print(batch["image"].shape, batch["label"].tolist())
    print("done")
