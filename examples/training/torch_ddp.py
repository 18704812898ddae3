"""Trains a small CNN on any number of ranks, with checkpoints and exact validation.

    python make_data.py data
    torchrun --standalone --nproc-per-node 4 torch_ddp.py data checkpoint.pt

Kill it and start it again, on another number of ranks if you like: it goes on with the very
next global batch.
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

import feedline as fl
from feedline.torch import Loader, rank_and_size

FEATURES = {
    "id": fl.FixedLenFeature([], "int64"),
    "image": fl.FixedLenFeature([], "string"),
    "label": fl.FixedLenFeature([], "int64"),
}
GLOBAL_BATCH = 24


def make_loader(files, *, training):
    stream = (
        fl.from_rows(fl.TFRecordArray(files), shuffle=training, seed=0)
        .parse_example(FEATURES)
        .map(fl.ops.DecodeRaw("uint8", [1, 8, 8]), key="image")
        .batch(GLOBAL_BATCH, remainder="drop" if training else "pad")
        .split_batches(*rank_and_size())
    )
    return Loader(stream)


class Normalize(nn.Module):
    """Images travel as bytes, and become floats on the model's device."""

    def forward(self, images):
        return (images / 255 - 0.35) / 0.25


def make_model():
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 4, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 8 * 8, 4)
    return nn.parallel.DistributedDataParallel(nn.Sequential(Normalize(), *layers))


def train_step(model, optimizer, batch):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(batch["image"]), batch["label"]).backward()
    optimizer.step()


@torch.no_grad()
def validate(model, loader):
    """Padding gives all ranks the same steps, and `valid` keeps it out of the counts."""
    counts = torch.zeros(2, dtype=torch.int64)
    for batch in loader:
        is_right = model(batch["image"]).argmax(1) == batch["label"]
        counts += torch.stack([(is_right & batch["valid"]).sum(), batch["valid"].sum()])
    dist.all_reduce(counts)
    return counts.tolist()


def save(parts, path):
    """After `split_batches` every rank has the same loader state, so one copy is enough."""
    if dist.get_rank() == 0:
        partial = path.with_suffix(".partial")
        torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
        partial.replace(path)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--save-every", type=int, default=4, help="steps between checkpoints")
    args = parser.parse_args()

    dist.init_process_group("gloo")
    loader = make_loader(f"{args.data}/train-*", training=True)
    validation = make_loader(f"{args.data}/validation-*", training=False)
    model = make_model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint).items():
            parts[name].load_state_dict(state)

    for epoch in range(loader.state_dict()["epoch"], args.epochs):
        loader.set_epoch(epoch)
        for step, batch in enumerate(loader, 1):
            train_step(model, optimizer, batch)
            if step % args.save_every == 0:
                save(parts, args.checkpoint)
        right, total = validate(model, validation)
        save(parts, args.checkpoint)
        if dist.get_rank() == 0:
            print(f"epoch {epoch}: {right} of {total} right", flush=True)
    dist.barrier()  # Gloo can abort a process that exits straight after an all_reduce.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
