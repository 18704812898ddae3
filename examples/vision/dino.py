"""DINO's two global and eight local views of each image: python dino.py TARS

They stay uint8, for `ToModel` of imagenet.py to normalise on the device.
"""

import sys

import feedline as fl
from feedline import ops


def view(size: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> list:
    return [
        ops.RandomResizedCrop(size, scale, interpolation="bicubic"),
        ops.RandomFlip(),
        ops.RandomApply(ops.ColorJitter(0.4, 0.4, 0.2, 0.1), probability=0.8),
        ops.RandomApply(ops.Grayscale(), probability=0.2),
        ops.RandomApply(ops.GaussianBlur(), probability=blur),
        ops.RandomApply(ops.Solarize(), probability=solarize),
    ]


def batches(files: list[str], size: int = 8) -> fl.Stream:
    views = {
        "first": view(224, (0.4, 1), blur=1),
        "second": view(224, (0.4, 1), blur=0.1, solarize=0.2),
        "local": view(96, (0.05, 0.4), blur=0.5),
    }
    return (
        fl.read_webdataset(files, select={"views": "jpg;png"}, shuffle=True, seed=0)
        .shuffle(1000)
        .map(ops.DecodeImage(), ops.Views(views, counts={"local": 8}), key="views")
        .batch(size)
    )


if __name__ == "__main__":
    for batch in batches(sys.argv[1:]).take(2):
        print({name: images.shape for name, images in batch["views"].items()})
