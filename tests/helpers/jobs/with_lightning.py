"""python with_lightning.py STRATEGY DIVISION"""

import sys

import job
import lightning
import torch

from feedline.torch import Loader, rank_and_size


class Model(lightning.LightningModule):
    def __init__(self, division):
        super().__init__()
        self.layer, self.division, self.watch = torch.nn.Linear(1, 1), division, job.Watch()

    def train_dataloader(self):
        return Loader(job.training(self.division, *rank_and_size()))

    def val_dataloader(self):
        return Loader(job.validation().split_batches(*rank_and_size()))

    def training_step(self, batch):
        self.watch.see(self.global_rank, batch["labels"])
        return self.layer(batch["x"]).mean()

    def validation_step(self, batch):
        if self.watch.is_resumed:
            job.note("evaluated", self.global_rank, batch["labels"][batch["valid"]].tolist())

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1e-4)


if __name__ == "__main__":
    strategy, division = sys.argv[1:]
    job.note("early", "ranks", rank_and_size())
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        job.CHECKPOINT, "saved", every_n_train_steps=job.SAVE_AFTER
    )
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy=strategy,
        max_epochs=job.EPOCHS,
        callbacks=[saver],
        num_sanity_val_steps=0,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    model = Model(division)
    trainer.fit(model, ckpt_path=job.CHECKPOINT / "saved.ckpt" if model.watch.is_resumed else None)
