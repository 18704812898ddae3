"""DeiT's training recipe, from WebDataset tars of `jpg` and `cls`: python deit.py TARS

Its erasing and mixing are defined on normalised images, so this one sends floats.
"""

import sys

import feedline as fl
from feedline import ops

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def batches(files: list[str], size: int = 8) -> fl.Stream:
    samples = fl.WebDatasetArray(files, select={"image": "jpg;png", "label": "cls"})
    return (
        fl.from_rows(samples, shuffle=True, seed=0, repeats=3)  # repeated augmentation
        .map(
            ops.DecodeImage(),
            ops.RandomResizedCrop(224, interpolation="bicubic"),
            ops.RandomFlip(),
            ops.RandAugment.from_timm("rand-m9-mstd0.5-inc1"),
            ops.Normalize(MEAN, STD),
            ops.RandomErasing(0.25, value="random"),
            ops.Transpose((2, 0, 1)),
            key="image",
        )
        .batch(size, remainder="drop")
        .mix_up("image", "label", num_classes=1000, channels_first=True)
    )


if __name__ == "__main__":
    for batch in batches(sys.argv[1:]).take(2):
        print(f"images {batch['image'].shape}, soft labels {batch['label'].shape}")
