"""Batches from a folder that has a subfolder of image files for each class.

python image_folder.py DIRECTORY
"""

import argparse
from collections import Counter
from pathlib import Path

import feedline as fl
from feedline import ops


def batches(folder: fl.ImageFolder, batch_size: int) -> fl.Stream:
    return (
        # Only row numbers are shuffled, so the whole folder is, however large it is.
        fl.from_rows(folder, shuffle=True, seed=0)
        .map(
            ops.DecodeImage(draft=True),
            ops.RandomResizedCrop(224),
            ops.RandomFlip(),
            ops.ColorJitter(brightness=0.4, contrast=0.4, saturation=0.4),
            key="image",
        )
        # A broken download is logged and dropped.
        .skip_errors()
        .batch(batch_size)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--batch-size", type=int, default=64)
    args = parser.parse_args()

    folder = fl.ImageFolder(args.directory)
    counts: Counter[int] = Counter()
    for batch in batches(folder, args.batch_size):
        counts.update(batch["label"].tolist())
    for label, name in enumerate(folder.classes):
        print(f"{name!r}: {counts[label]} images")


if __name__ == "__main__":
    main()
