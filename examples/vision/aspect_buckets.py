"""Batches of images of like aspect ratios: python aspect_buckets.py TARS

Each sample's `json` has its `width` and `height`, as img2dataset writes them. So the images wait
in the buckets encoded, and are decoded once their batch is known.
"""

import sys

import feedline as fl
from feedline import ops

SIZE = {"width": fl.FixedLenFeature([], "int64"), "height": fl.FixedLenFeature([], "int64")}


def with_ratio(sample: dict) -> dict:
    return {"image": sample["image"], "ratio": 100 * sample["width"] // sample["height"]}


def batches(files: list[str], size: int = 4) -> fl.Stream:
    return (
        fl.read_webdataset(files, select={"image": "jpg;png", "json": "json"}, shuffle=True, seed=0)
        .parse_json(SIZE, key="json")
        .map(with_ratio)
        .map(ops.DecodeImage(), ops.Resize(256, max_size=512), key="image")
        .bucket_by_length("ratio", [60, 80, 95, 106, 125, 166], size, remainder="drop")
    )


if __name__ == "__main__":
    for batch in batches(sys.argv[1:]).take(2):
        print(f"ratios {batch['ratio'].tolist()}, images {batch['image'].shape}")
