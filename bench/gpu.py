"""A ResNet-50 step fed by the CUDA loader, against that step on a batch already on the device."""

import argparse
import itertools
import statistics
import time

import numpy as np
import torch
import torchvision

import feedline as fl
from feedline.torch import Loader

WARM_UP_STEPS, ROUNDS = 3, 3


def make_step(device):
    model = torchvision.models.resnet50().to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step(batch):
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            logits = model(batch["image"].permute(0, 3, 1, 2) / 255)
            loss = torch.nn.functional.cross_entropy(logits, batch["label"])
        loss.backward()
        optimizer.step()
        return loss

    return step


def seconds_per_step(step, batches, steps):
    """Reading a loss waits for the device."""
    for batch in itertools.islice(batches, WARM_UP_STEPS):
        step(batch).item()
    start = time.perf_counter()
    for batch in itertools.islice(batches, steps):
        loss = step(batch)
    loss.item()
    return (time.perf_counter() - start) / steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--steps", type=int, default=50)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    data = {"image": rng.integers(0, 256, (1000, 224, 224, 3), np.uint8), "label": np.arange(1000)}
    loader = Loader(
        fl.slice_input_producer(data, seed=0).batch(args.batch_size), device=args.device
    )
    step, resident = make_step(args.device), itertools.repeat(next(iter(loader)))
    rounds = [
        [seconds_per_step(step, batches, args.steps) for batches in (iter(loader), resident)]
        for _ in range(ROUNDS)
    ]
    fed, alone = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{fed * 1000:.1f} ms with the feed, {alone * 1000:.1f} ms without: {fed / alone - 1:+.1%}"
    )


if __name__ == "__main__":
    main()
