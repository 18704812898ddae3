"""Writes a toy data set for the other examples: noisy 8x8 images with one bright quarter.

python make_data.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import feedline as fl


def write(path, ids):
    with fl.TFRecordWriter(path) as writer:
        for number in ids:
            rng = np.random.default_rng(number)
            label = int(rng.integers(4))
            image = rng.integers(0, 128, (8, 8), np.uint8)
            row, column = divmod(label, 2)
            image[4 * row : 4 * row + 4, 4 * column : 4 * column + 4] += 100
            writer.write({"id": number, "image": image.tobytes(), "label": label})


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for shard in range(3):
        write(folder / f"train-{shard}", range(80 * shard, 80 * shard + 80))
    write(folder / "validation-0", range(1000, 1101))
