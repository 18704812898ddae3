"""A plain loop with `torch.distributed.checkpoint`, on forked ranks or under mpirun."""

import os
import sys

import job
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint

from feedline.torch import Checkpoint, Loader, rank_and_size


def main(division):
    rank, size = rank_and_size()  # before there is a process group
    loader = Loader(job.training(division, rank, size))
    validation = Loader(job.validation().split_batches(rank, size))
    dist.init_process_group("gloo", rank=rank, world_size=size)
    model, watch = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1)), job.Watch()
    parts = {"model": model, "loader": Checkpoint(loader)}
    if watch.is_resumed:
        checkpoint.load(parts, checkpoint_id=job.CHECKPOINT)

    for _ in range(loader.state_dict()["epoch"], job.EPOCHS):
        for batch in loader:
            watch.see(rank, batch["labels"])
            model(batch["x"]).mean().backward()
            if watch.must_save():
                checkpoint.save(parts, checkpoint_id=job.CHECKPOINT)

    for batch in validation:
        job.note("evaluated", rank, batch["labels"][batch["valid"]].tolist())
    dist.destroy_process_group()


if __name__ == "__main__":
    if "OMPI_COMM_WORLD_RANK" in os.environ:
        main(sys.argv[1])
    else:
        import torch._dynamo  # once, and not in each rank

        job.fork_both_runs(main, (2, int(os.environ.get("RESUMED_RANKS", 2))))
