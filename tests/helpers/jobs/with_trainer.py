import job
import torch
import transformers

from feedline.torch import rank_and_size
from feedline.transformers import Trainer


class Model(torch.nn.Module):
    def __init__(self, watch):
        super().__init__()
        self.layer, self.watch = torch.nn.Linear(1, 1), watch

    def forward(self, x, labels):
        if self.training:
            self.watch.see(rank_and_size()[0], labels)
        logits = self.layer(x)
        return {"loss": logits.mean(), "logits": logits}


def main(division):
    def compute_metrics(prediction):
        if trainer.is_world_process_zero():
            job.note("evaluated", 0, prediction.label_ids.tolist())
        return {}

    watch, stream = job.Watch(), job.global_batches()
    if division == "lanes":
        stream = job.training(division, *rank_and_size())
    if division == "no-length":
        stream = job.rows(job.ROWS, shuffle=True, seed=0).filter(lambda _: True)
        stream = stream.batch(job.BATCH, remainder="drop")
    arguments = transformers.TrainingArguments(
        job.CHECKPOINT.name,
        use_cpu=True,
        ddp_backend="gloo",
        gradient_accumulation_steps=2,
        max_steps=job.EPOCHS * job.ROWS // job.BATCH // 2,
        save_steps=job.SAVE_AFTER // 2,
        report_to="none",
        disable_tqdm=True,
    )
    trainer = Trainer(
        Model(watch),
        arguments,
        train_dataset=stream,
        eval_dataset=job.validation(),
        compute_metrics=compute_metrics,
    )
    if division == "state-lost" and watch.is_resumed:
        next(job.CHECKPOINT.iterdir()).joinpath("feedline_loader.json").unlink(missing_ok=True)
    trainer.train(resume_from_checkpoint=watch.is_resumed)
    trainer.evaluate()


if __name__ == "__main__":
    job.fork_both_runs(main)
