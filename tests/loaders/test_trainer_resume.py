"""The `Trainer` of transformers goes on from each of its checkpoints, in one process."""

import pytest
from jobs import job

import feedline as fl

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
from feedline.transformers import Trainer  # noqa: E402

pytestmark = pytest.mark.slow

ROWS = job.rows(16, shuffle=True, seed=0)
STREAMS = {
    "length": ROWS.batch(4),
    "no length": ROWS.filter(bool).batch(4),
    "rows": ROWS.filter(bool),
    "take": job.rows(16, shuffle=True, seed=0, num_epochs=None).batch(3).take(4),
}


def train(folder, stream, checkpoint=None, **options):
    """The batches of seven steps, each with its step."""
    seen = []

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            seen.append((trainer.state.global_step, labels.tolist()))
            return {"loss": super().forward(x).mean()}

    options |= {"report_to": "none", "disable_tqdm": True, "per_device_train_batch_size": 4}
    options |= {"save_strategy": "no"} if checkpoint else {"save_steps": 1}
    arguments = transformers.TrainingArguments(folder, max_steps=7, use_cpu=True, **options)
    trainer = Trainer(Model(1, 1), arguments, train_dataset=stream)
    trainer.train(checkpoint and str(folder / f"checkpoint-{checkpoint}"))
    return seen


@pytest.mark.parametrize("accumulated", [1, 2, 3])
@pytest.mark.parametrize("name", STREAMS)
def test_each_checkpoint_goes_on_exactly(tmp_path, name, accumulated):
    options = {"gradient_accumulation_steps": accumulated}
    whole = train(tmp_path, STREAMS[name], **options)
    batches = [tuple(batch) for _, batch in whole]
    assert len(batches) == len(set(batches)) >= 7
    for step in range(1, 7):
        rest = [one for one in whole if one[0] >= step]
        assert train(tmp_path, STREAMS[name], step, **options) == rest, step


def test_without_a_position_or_a_length_only_the_first_epoch_goes_on(tmp_path):
    whole = train(tmp_path, STREAMS["no length"])
    for position in tmp_path.glob("*/feedline_loader.json"):
        position.unlink()
    for step in 3, 4:
        assert train(tmp_path, STREAMS["no length"], step) == whole[step:]
    with pytest.raises(fl.errors.FailedPreconditionError, match="ignore_data_skip"):
        train(tmp_path, STREAMS["no length"], 5)
