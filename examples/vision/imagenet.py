"""Training and validation feeds for ImageNet-style TFRecord files.

    python imagenet.py DIRECTORY

DIRECTORY holds `train-*` and `validation-*`, whose records have the features `image/encoded` and
`image/class/label`.
"""

import argparse
from pathlib import Path

import torch

import feedline as fl
from feedline import ops
from feedline.torch import Loader

IMAGE, LABEL = "image/encoded", "image/class/label"
FEATURES = {IMAGE: fl.FixedLenFeature([], "string"), LABEL: fl.FixedLenFeature([], "int64")}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def training(directory: Path, batch_size: int, epochs: int) -> fl.Stream:
    return (
        fl.read_tfrecords(directory / "train-*", shuffle=True, seed=0, num_epochs=epochs)
        .parse_example(FEATURES)
        .map(ops.DecodeImage(), ops.RandomResizedCrop(224), ops.RandomFlip(), key=IMAGE)
        # The pool holds encoded records: an image is decoded only once it has been drawn.
        .shuffle(2_000)
        .batch(batch_size, remainder="drop")
    )


def validation(directory: Path, batch_size: int) -> fl.Stream:
    return (
        fl.read_tfrecords(directory / "validation-*")
        .parse_example(FEATURES)
        .map(ops.DecodeImage(), ops.Resize(256), ops.CenterCrop(224), key=IMAGE)
        # Every batch has the same shape, and its entry "valid" marks the rows that count.
        .batch(batch_size, remainder="pad")
    )


class ToModel(torch.nn.Module):
    """Images travel as bytes, a quarter of their size as floats, and are normalised on arrival."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(MEAN))
        self.register_buffer("std", 255 * torch.tensor(STD))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return ((images - self.mean) / self.std).movedim(-1, -3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=1)
    args = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    loader = Loader(training(args.directory, args.batch_size, args.epochs), device=device)
    to_model = ToModel().to(device)
    for step, batch in enumerate(loader):
        images = to_model(batch[IMAGE])
        print(f"step {step}: {batch[IMAGE].dtype} to {images.dtype}, {tuple(images.shape)}")
    seen = sum(batch["valid"].sum() for batch in validation(args.directory, args.batch_size))
    print(f"validated on {seen} images")


if __name__ == "__main__":
    main()
