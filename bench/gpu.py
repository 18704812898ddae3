"""How long a step waits for its batch, beside a DataLoader; and the rate on 1 to 16 threads.

    python bench/gpu.py [--device cpu]

The job is `jpeg` of docs/performance.md, on pictures that it makes itself.
"""

import argparse
import functools
import io
import itertools
import os
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from PIL import Image

import feedline as fl
from feedline import ops
from feedline.torch import Loader

SIDE, WARM_UP_STEPS = 224, 5
Step = Callable[[torch.Tensor], torch.Tensor]


def jpegs(count: int = 256) -> list[bytes]:
    """Of 500 by 375, and about 100 KB."""
    rng, files = np.random.default_rng(0), []
    for _ in range(count):
        noise = Image.fromarray(rng.integers(0, 256, (125, 166, 3), np.uint8))
        noise.resize((500, 375), Image.Resampling.BICUBIC).save(
            file := io.BytesIO(), "JPEG", quality=88
        )
        files.append(file.getvalue())
    return files


class Crops(torch.utils.data.Dataset):
    def __init__(self, files: list[bytes]) -> None:
        self.files = files

    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> np.ndarray:
        image, rng = Image.open(io.BytesIO(self.files[index % len(self.files)])), np.random
        side = int(375 * rng.uniform(0.08, 1) ** 0.5)
        left, top = rng.randint(500 - side + 1), rng.randint(375 - side + 1)
        box = left, top, left + side, top + side
        return np.array(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))


def make_step(device: str) -> Step:
    """A small network, so that the loader's share shows."""
    widths = itertools.pairwise((3, 64, 128, 256, 512))
    layers = [part for pair in widths for part in (torch.nn.Conv2d(*pair, 3, 2), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).to(device, memory_format=torch.channels_last)

    def step(images: torch.Tensor) -> torch.Tensor:
        loss = model(images.to(device, non_blocking=True).permute(0, 3, 1, 2) / 255).mean()
        loss.backward()
        return loss

    return step


def timed(step: Step, batches: Iterable[Any], seconds: float) -> tuple[float, float]:
    """The seconds for a step, and those of them in `next`. Reading a value waits for the device."""
    batches = iter(batches)
    for batch in itertools.islice(batches, WARM_UP_STEPS):
        step(batch).item()
    start, waited, count = time.perf_counter(), 0.0, 0
    while (asked := time.perf_counter()) < start + seconds:
        batch = next(batches)
        waited += time.perf_counter() - asked
        result, count = step(batch), count + 1
    result.item()
    return (time.perf_counter() - start) / count, waited / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    files, cores, size = jpegs(), len(os.sched_getaffinity(0)), args.batch_size
    rows = fl.from_rows(np.array(files, object), shuffle=True, seed=0, num_epochs=None)
    stream = rows.map(ops.DecodeImage(), ops.RandomResizedCrop(SIDE)).batch(size)
    ours = functools.partial(Loader, stream, device=args.device)
    is_pinned = args.device != "cpu"
    loaders = {
        "A batch that is there already": itertools.repeat(next(iter(ours()))),
        "feedline": ours(),
        "DataLoader": torch.utils.data.DataLoader(
            Crops(files), size, num_workers=cores, pin_memory=is_pinned
        ),
    }
    print("| Batches | ms for a step | ms in `next` |\n|---|---|---|")
    for name, batches in loaders.items():
        whole, waited = timed(make_step(args.device), batches, args.seconds)
        print(f"| {name} | {1e3 * whole:.1f} | {1e3 * waited:.2f} |", flush=True)

    print(f"\n| Threads, on {cores} cores | Images a second on the device |\n|---|---|")
    for threads in 1, 2, 4, 8, 16:
        whole, _ = timed(lambda images: images[0, 0, 0, 0], ours(num_threads=threads), args.seconds)
        print(f"| {threads} | {size / whole:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
