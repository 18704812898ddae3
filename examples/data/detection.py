"""Images with varying numbers of boxes, in the layout of TensorFlow's Object Detection API.

python detection.py FILES
"""

import sys

import numpy as np

import feedline as fl
from feedline import ops

SIDES = [f"image/object/bbox/{side}" for side in ("ymin", "xmin", "ymax", "xmax")]
FEATURES = {
    "image/encoded": fl.FixedLenFeature([], "string"),
    "image/object/class/label": fl.VarLenFeature("int64"),
    **{side: fl.VarLenFeature("float32") for side in SIDES},
}


def flip_with_boxes(example: dict, rng: np.random.Generator) -> dict:
    """The boxes are shares of the image's size, so a resize leaves them right."""
    image = example["image/encoded"]
    top, left, bottom, right = (example[side] for side in SIDES)
    if rng.random() < 0.5:
        image, left, right = image[:, ::-1], 1 - right, 1 - left
    boxes = np.stack([top, left, bottom, right], axis=1)
    return {"image": image, "boxes": boxes, "labels": example["image/object/class/label"]}


def batches(files: list[str], size: int = 8) -> fl.Stream:
    return (
        fl.read_tfrecords(files, shuffle=True, seed=0)
        .parse_example(FEATURES)
        .map(ops.DecodeImage(), ops.Resize((320, 320)), key="image/encoded")
        .random_map(flip_with_boxes)
        .shuffle_batch(size, min_after_dequeue=1000, ragged=["boxes"])
    )


if __name__ == "__main__":
    for batch in batches(sys.argv[1:]):
        padded = batch["boxes"].to_padded(length=100)  # for a model that wants one shape
        count = batch["boxes"].lengths.sum()
        print(f"images {batch['image'].shape}, {count} boxes, padded to {padded.shape}")
