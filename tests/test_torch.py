"""The PyTorch loader: its tensors, CUDA, and Lightning."""

import numpy as np
import pytest

import feedline as fl

torch = pytest.importorskip("torch")
from feedline.torch import Loader, rank_and_size  # noqa: E402

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def mixed_elements():
    for n in 1, 2:
        yield {"pair": (np.float32(n), np.uint16(n)), "name": "x" * n, "tokens": np.arange(n)}


@pytest.mark.parametrize("device", [None, pytest.param("cuda", marks=needs_cuda)])
def test_numbers_become_tensors_and_strings_stay(device):
    (batch,) = Loader(fl.from_generator(mixed_elements).batch(2, ragged=["tokens"]), device=device)
    tokens = batch["tokens"]
    assert [part.dtype for part in batch["pair"]] == [torch.float32, torch.uint16]
    assert (batch["name"].dtype, batch["name"].tolist()) == (object, [b"x", b"xx"])
    assert isinstance(tokens, fl.Ragged)
    assert {t.device.type for t in (*batch["pair"], tokens.values, tokens.row_splits)} == {
        device or "cpu"
    }
    assert (len(tokens), tokens.lengths.tolist(), tokens[1].tolist()) == (2, [1, 2], [0, 1])
    assert torch.equal(tokens.to_padded(-1).cpu(), torch.tensor([[0, -1], [0, 1]]))
    assert tokens.to_padded(length=1).tolist() == [[0], [0]]
    assert tokens.to("meta").values.is_meta


def test_cpu_tensors_share_the_batchs_memory(monkeypatch):
    batches, get = [], fl.Feed.__next__
    monkeypatch.setattr(fl.Feed, "__next__", lambda feed: batches.append(get(feed)) or batches[-1])
    tensor = next(iter(Loader(fl.slice_input_producer(np.ones((4, 9))).batch(2))))
    assert tensor.data_ptr() == batches[0].ctypes.data


@needs_cuda
def test_a_slow_step_never_sees_a_later_batch_and_memory_stays_bounded():
    rows = np.arange(64, dtype=np.float32)[:, None].repeat(1 << 18, 1)
    stream = fl.slice_input_producer(rows, num_epochs=4, shuffle=False).batch(1)
    torch.cuda.reset_peak_memory_stats()
    means = []
    for batch in Loader(stream, device="cuda"):
        torch.cuda._sleep(5_000_000)
        means.append(batch.mean())
    assert torch.stack(means).tolist() == list(range(64)) * 4
    assert torch.cuda.max_memory_allocated() < rows.nbytes


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (0, 1)),
        ({"RANK": "2", "WORLD_SIZE": "3"}, (2, 3)),
        ({"WORLD_SIZE": "3"}, None),
        ({"RANK": "3", "WORLD_SIZE": "3"}, None),
    ],
)
def test_rank_and_size_from_the_environment(monkeypatch, variables, expected):
    monkeypatch.setattr("os.environ", variables)
    if expected:
        assert rank_and_size() == expected
    else:
        with pytest.raises(ValueError, match="WORLD_SIZE"):
            rank_and_size()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("stop_at_step", [2, 4, 6])
def test_lightning_reshuffles_each_epoch_and_resumes(tmp_path, stop_at_step):
    lightning = pytest.importorskip("lightning")
    stream = fl.slice_input_producer(np.arange(20, dtype=np.float32), num_epochs=1, seed=0).batch(5)
    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))

        def training_step(self, batch):
            seen.append(batch.tolist())
            return (self.weight * batch).mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    def fit(callbacks, **options):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(
            accelerator="cpu", max_epochs=3, default_root_dir=tmp_path, callbacks=callbacks, **quiet
        )
        trainer.fit(Model(), Loader(stream), **options)

    every_step = {"filename": "{step}", "every_n_train_steps": 1, "save_top_k": -1}
    fit([lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, **every_step)])
    unbroken = [batch.tolist() for epoch in range(3) for batch in stream.from_epoch(epoch)]
    assert seen == unbroken
    assert unbroken[:4] != unbroken[4:8]
    seen.clear()
    fit([], ckpt_path=tmp_path / f"step={stop_at_step}.ckpt")
    assert seen == unbroken[stop_at_step:]
