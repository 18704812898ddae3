import job
import torch
from accelerate import Accelerator

from feedline.accelerate import prepare


def main(division):
    accelerator, watch = Accelerator(cpu=True, gradient_accumulation_steps=4), job.Watch()
    rank, size = accelerator.process_index, accelerator.num_processes
    model = torch.nn.Linear(1, 1)
    model, optimizer = accelerator.prepare(model, torch.optim.SGD(model.parameters(), 1e-4))
    stream = job.training(division, rank, size) if division == "shard" else job.global_batches()
    loader, validation = prepare(accelerator, stream), prepare(accelerator, job.validation())
    if watch.is_resumed:
        accelerator.load_state(job.CHECKPOINT)

    for epoch in range(loader.state_dict()["epoch"], job.EPOCHS):
        batches = loader
        if watch.is_resumed and division == "skipping":  # as scripts for a DataLoader do
            batches = accelerator.skip_first_batches(loader, job.SAVE_AFTER - epoch * len(loader))
        for batch in batches:
            watch.see(rank, batch["labels"])
            with accelerator.accumulate(model):
                accelerator.backward(model(batch["x"]).mean())
                optimizer.step()
                optimizer.zero_grad()
                if watch.is_resumed:
                    job.note("synced", rank, accelerator.sync_gradients)
            if watch.must_save():
                accelerator.save_state(job.CHECKPOINT)
                accelerator.wait_for_everyone()

    for batch in validation:
        gathered = accelerator.gather_for_metrics(batch["labels"])
        if accelerator.is_main_process:
            job.note("evaluated", 0, gathered.tolist())


if __name__ == "__main__":
    import torch._dynamo  # once, and not in each rank

    job.fork_both_runs(main)
