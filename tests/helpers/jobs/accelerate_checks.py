"""What Accelerate's schedulers and metrics make of streams, on one rank and on two."""

import job
import numpy as np
import pytest
import torch
from accelerate import Accelerator

import feedline as fl
from feedline.accelerate import prepare


def schedulers():
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
    rank, size = accelerator.process_index, accelerator.num_processes

    def prepared_scheduler():
        optimizer = torch.optim.SGD(torch.nn.Linear(1, 1).parameters(), 1.0)
        return accelerator.prepare(optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1))[1]

    def steps_in(batches, scheduler):
        before = scheduler.scheduler.last_epoch
        for _ in batches:
            with accelerator.accumulate():
                scheduler.step()
        return scheduler.scheduler.last_epoch - before

    earlier, loader = prepared_scheduler(), prepare(accelerator, job.global_batches())
    later = prepared_scheduler()
    assert steps_in(loader, earlier) == steps_in(loader, later) == 3
    assert steps_in(accelerator.skip_first_batches(loader, 2), later) == 2
    assert steps_in(prepare(accelerator, job.training("shard", rank, size)), later) == 3
    assert steps_in(range(2), later) == 1  # outside any loader
    own = accelerator.prepare(torch.utils.data.DataLoader(range(12)))
    assert steps_in(own, later) == 6  # as that loader had steps before it was divided


def metrics():
    accelerator = Accelerator(cpu=True)
    rank, size = accelerator.process_index, accelerator.num_processes
    rows = fl.from_rows([{"id": n, "name": str(n), "tokens": np.arange(n + 1)} for n in range(10)])
    ids = rows.select("id", "name")

    def padded(stream, batch_size=4, **options):
        return stream.batch(batch_size, remainder="pad", **options)

    streams = [
        padded(ids),
        padded(ids, collate=torch.utils.data.default_collate),
        fl.concatenate([padded(ids.take(5)), padded(ids.skip(5))]),
        rows.bucket_by_length("tokens", [4, 9], 4, remainder="pad"),
        fl.lanes(lambda *share: padded(ids.shard(*share), 2), 2),
        padded(ids.shard(rank, size)),
    ]
    for stream in streams:
        tensors, names, objects = [], [], []
        for batch in prepare(accelerator, stream):
            gathered, scalars = accelerator.gather_for_metrics((batch["id"], torch.tensor(1.0)))
            tensors += gathered.tolist()
            names += accelerator.gather_for_metrics(list(batch["name"]))
            objects += list(accelerator.gather_for_metrics(batch["id"], use_gather_object=True))
            assert scalars.sum() == size
        assert sorted(tensors) == list(range(10)), stream
        assert list(map(int, names)) == list(map(int, objects)) == tensors, stream

    whole = prepare(accelerator, job.global_batches(), replicated=True)
    assert [len(batch["x"]) for batch in whole] == [job.BATCH] * 6
    if size > 1:
        with pytest.raises(ValueError, match=r"has shard\(0, 5\)"):
            prepare(accelerator, padded(ids.shard(0, 5)))


if __name__ == "__main__":
    import torch._dynamo  # once, and not in each rank

    job.check_on_ranks(schedulers, metrics)
