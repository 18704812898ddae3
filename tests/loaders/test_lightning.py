"""Epochs and resumes under Lightning, in one process. test_trainers.py has it on several."""

import itertools

import numpy as np
import pytest

import feedline as fl

torch = pytest.importorskip("torch")
lightning = pytest.importorskip("lightning")
from feedline.torch import Checkpoint, Loader  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")


def numbers(**options):
    return fl.from_rows(np.arange(12, dtype=np.float32), shuffle=True, seed=0, **options)


# A pass has three batches, if it ends.
STREAMS = {
    "length": numbers().batch(4),
    "no length": numbers().filter(np.isfinite).batch(4),
    "take": numbers(num_epochs=None).batch(2).take(3),
    "take without a length": numbers(num_epochs=None).take(6).filter(np.isfinite).batch(2),
    "endless": numbers(num_epochs=None).batch(4),
}


class Model(lightning.LightningModule):
    def __init__(self, make_loader):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(())), []
        self.make_loader = make_loader

    def train_dataloader(self):
        return self.make_loader()

    def training_step(self, batch):
        self.seen.append(batch.tolist())
        return self.weight * 1

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class Validated(Model):
    def val_dataloader(self):
        return Loader(numbers().batch(12))

    def validation_step(self, batch):
        return batch


def fit(model, *, saving_to=None, checkpoint=None, **options):
    """The batches that it sees. It saves after each step, each epoch and the fit."""
    Saver, savers = lightning.pytorch.callbacks.ModelCheckpoint, []
    if saving_to:
        savers += [Saver(saving_to, "{step}", save_top_k=-1, every_n_train_steps=1)]
        savers += [Saver(saving_to, "{epoch}-{step}", save_top_k=-1)]
    options |= {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", callbacks=savers, enable_checkpointing=bool(savers), **options
    )
    trainer.fit(model, ckpt_path=checkpoint)
    if saving_to:
        trainer.save_checkpoint(saving_to / f"last-step={trainer.global_step}.ckpt")
    return model.seen


def passes(stream, count, batches_in_each=12):
    loader = Loader(stream)
    return [one.tolist() for _ in range(count) for one in itertools.islice(loader, batches_in_each)]


def assert_all_checkpoints_go_on(folder, make_model, expected, **options):
    checkpoints = list(folder.glob("*.ckpt"))
    assert len(checkpoints) > 4
    for checkpoint in checkpoints:
        steps = int(checkpoint.stem.rpartition("=")[2])
        assert fit(make_model(), checkpoint=checkpoint, **options) == expected[steps:], checkpoint


@pytest.mark.parametrize("kind", [Model, Validated])
@pytest.mark.parametrize("name", STREAMS)
def test_every_checkpoint_of_a_number_of_steps_goes_on_exactly(tmp_path, name, kind):
    def make_model():
        return kind(lambda: Loader(STREAMS[name]))

    expected = passes(STREAMS[name], 4)[:12]
    assert fit(make_model(), saving_to=tmp_path, max_steps=5) == expected[:5]
    assert_all_checkpoints_go_on(tmp_path, make_model, expected, max_steps=12)


@pytest.mark.parametrize(
    "options", [{}, {"limit_train_batches": 2}, {"reload_dataloaders_every_n_epochs": 1}], ids=str
)
@pytest.mark.parametrize("name", list(STREAMS)[:-1])
def test_every_checkpoint_of_a_number_of_epochs_goes_on_exactly(tmp_path, name, options):
    def make_model():
        return Model(lambda: Loader(STREAMS[name]))

    expected = passes(STREAMS[name], 3, options.get("limit_train_batches", 3))
    assert fit(make_model(), max_epochs=3, **options) == expected
    fit(make_model(), saving_to=tmp_path, max_epochs=2, **options)
    assert_all_checkpoints_go_on(tmp_path, make_model, expected, max_epochs=3, **options)


def test_a_checkpoint_object_may_stand_for_the_loader(tmp_path):
    def make_model():
        return Model(lambda: Checkpoint(Loader(STREAMS["no length"])))

    fit(make_model(), saving_to=tmp_path, max_epochs=2)
    expected = passes(STREAMS["no length"], 3)
    assert_all_checkpoints_go_on(tmp_path, make_model, expected, max_epochs=3)


def test_a_hook_may_choose_the_epoch_and_another_fit_starts_anew():
    class Choosing(Model):
        def on_train_epoch_start(self):
            loader.set_epoch(7)

    loader = Loader(STREAMS["length"])
    assert fit(Choosing(lambda: loader), max_epochs=2) == passes(loader.dataset, 8)[-3:] * 2
    assert fit(Model(lambda: loader), max_epochs=2) == passes(loader.dataset, 2)
