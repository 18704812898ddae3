"""Images and their segmentation masks, scaled, cropped and flipped alike.

    python segmentation.py DIRECTORY

DIRECTORY holds `images/NAME.jpg` and `masks/NAME.png`. A mask's palette indices or gray levels are
its labels.
"""

import argparse
from pathlib import Path

import numpy as np

import feedline as fl
from feedline import ops


def batches(directory: Path, batch_size: int) -> fl.Stream:
    images = sorted((directory / "images").glob("[!.]*.jpg"))
    pairs = {
        "image": [str(path) for path in images],
        "mask": [str(directory / "masks" / f"{path.stem}.png") for path in images],
    }
    return (
        fl.from_rows(pairs, shuffle=True, seed=0)
        .map(
            ops.ReadFile(),
            ops.DecodeImage(),
            ops.RandomShortestSize(range(128, 513, 32)),
            ops.RandomCrop(256, pad_if_needed=True),
            ops.RandomFlip(),
            ops.ColorJitter(brightness=0.3, contrast=0.3),
            key="image",
            # The same geometry, sampled nearest. Padding gets the label that the loss ignores.
            follow={"mask": ops.Mask(fill=255)},
        )
        .batch(batch_size)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--batch-size", type=int, default=16)
    args = parser.parse_args()

    for batch in batches(args.directory, args.batch_size):
        labels = np.unique(batch["mask"]).tolist()
        print(f"images {batch['image'].shape}, masks {batch['mask'].shape}, labels {labels}")


if __name__ == "__main__":
    main()
