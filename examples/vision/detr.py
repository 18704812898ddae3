"""DETR's recipe, from records of TensorFlow's Object Detection API: python detr.py FILES

Images keep their aspect ratios and are padded, and `pixel_mask` tells pixels from padding.
They stay uint8, for `ToModel` of imagenet.py to normalise on the device.
"""

import sys

import numpy as np

import feedline as fl
from feedline import ops

SIDES = [f"image/object/bbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax")]
FEATURES = {
    "image/encoded": fl.FixedLenFeature([], "string"),
    "image/height": fl.FixedLenFeature([], "int64"),
    "image/width": fl.FixedLenFeature([], "int64"),
    "image/object/class/label": fl.VarLenFeature("int64"),
    **{side: fl.VarLenFeature("float32") for side in SIDES},
}


def arrange(record: dict) -> dict:
    left, top, right, bottom = (record[side] for side in SIDES)
    boxes = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
    return {
        "image": record["image/encoded"],
        "pixel_mask": np.ones((record["image/height"], record["image/width"]), np.uint8),
        "boxes": np.stack(boxes, axis=1),
        "labels": record["image/object/class/label"],
    }


def batches(files: list[str], size: int = 4) -> fl.Stream:
    resize = ops.RandomShortestSize(range(480, 801, 32), max_size=1333)
    zoom = [ops.RandomShortestSize([400, 500, 600]), ops.RandomCrop(384), resize]
    return (
        fl.read_tfrecords(files, shuffle=True, seed=0)
        .parse_example(FEATURES)
        .map(arrange)
        .map(
            ops.DecodeImage(),
            ops.RandomFlip(),
            ops.RandomChoice(resize, zoom),
            key="image",
            follow={
                "pixel_mask": ops.Mask(),
                "boxes": ops.Boxes("cxcywh", normalized=True, per_box="labels"),
            },
        )
        .shuffle(1000)
        .batch(size, dynamic_pad=True, ragged=["boxes", "labels"])
    )


if __name__ == "__main__":
    for batch in batches(sys.argv[1:]).take(2):
        print(f"images {batch['image'].shape}, boxes {batch['boxes'].lengths.tolist()}")
