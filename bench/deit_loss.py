"""A pretrained ResNet's loss on our DeiT recipe and on timm's: python bench/deit_loss.py DATA

DATA is the yardstick's folder. Each photograph's label is what the model says of it unaugmented,
so the labels are model-labelled. If the two recipes distort alike, the losses agree.
"""

import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import timm
import timm.data
import torch
from PIL import Image

import feedline as fl
from feedline import ops

sys.path.insert(0, str(Path(__file__).with_name("yardstick")))  # as when its scripts are run
from harness import names
from recipes import MEAN, POLICY, STD

PHOTOGRAPHS, BATCH, EPOCHS = 256, 32, 5
FILL = (124, 116, 104)  # timm's, from the mean


def ours(rows: dict) -> Iterable[dict]:
    recipe = (
        ops.DecodeImage(),
        ops.RandomResizedCrop(224, interpolation="bicubic"),
        ops.RandomFlip(),
        ops.RandAugment.from_timm(POLICY, fill=FILL),
        ops.Normalize(MEAN, STD),
        ops.RandomErasing(0.25, value="random"),
        ops.Transpose((2, 0, 1)),
    )
    images = fl.from_rows(rows, num_epochs=EPOCHS, shuffle=True, seed=0).map(*recipe, key="image")
    return images.batch(BATCH).mix_up("image", "label", num_classes=1000, channels_first=True)


def theirs(rows: dict) -> Iterator[dict]:
    transform = timm.data.create_transform(
        224,
        is_training=True,
        auto_augment=POLICY,
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    mix_up = timm.data.Mixup(0.8, 1.0, mode="pair")
    for batch in fl.from_rows(rows, num_epochs=EPOCHS, shuffle=True, seed=1).batch(BATCH):
        photos = (Image.open(io.BytesIO(one)).convert("RGB") for one in batch["image"])
        image, label = mix_up(
            torch.stack(list(map(transform, photos))), torch.tensor(batch["label"])
        )
        yield {"image": image, "label": label}


@torch.inference_mode()
def main(folder: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    photos = [Path(name).read_bytes() for name in names(folder, "files")[:PHOTOGRAPHS]]
    plain = ops.DecodeImage(), ops.Resize(256), ops.CenterCrop(224), ops.Normalize(MEAN, STD)
    batches = fl.from_rows(photos).map(*plain, ops.Transpose((2, 0, 1))).batch(BATCH)
    labels = np.concatenate([model(torch.as_tensor(one)).argmax(1) for one in batches])
    for name, recipe in {"feedline": ours, "timm": theirs}.items():
        losses = [
            torch.nn.functional.cross_entropy(
                model(torch.as_tensor(batch["image"])), torch.as_tensor(batch["label"])
            ).item()
            for batch in recipe({"image": photos, "label": labels})
        ]
        print(f"{name}: {np.mean(losses):.3f} ± {np.std(losses, ddof=1) / len(losses) ** 0.5:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
