"""Batches from a folder that has a subfolder of image files for each class.

python image_folder.py DIRECTORY
"""

import argparse
from collections import Counter
from pathlib import Path

import feedline as fl
from feedline import ops

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"}


def visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def batches(classes: list[Path], batch_size: int) -> fl.Stream:
    samples = [
        (str(path), label)
        for label, folder in enumerate(classes)
        for path in visible(folder)
        if path.suffix.lower() in SUFFIXES
    ]
    columns = {"image": [path for path, _ in samples], "label": [label for _, label in samples]}
    return (
        # Only names are shuffled, so the whole folder is, however large it is.
        fl.slice_input_producer(columns, num_epochs=1, seed=0)
        .map(
            ops.ReadFile(),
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

    classes = [folder for folder in visible(args.directory) if folder.is_dir()]
    counts: Counter[int] = Counter()
    for batch in batches(classes, args.batch_size):
        counts.update(batch["label"].tolist())
    for label, folder in enumerate(classes):
        print(f"{folder.name!r}: {counts[label]} images")


if __name__ == "__main__":
    main()
