"""The PyTorch loader: its tensors, and CUDA."""

from unittest import mock

import numpy as np
import pytest

import feedline as fl

torch = pytest.importorskip("torch")
from feedline.torch import Loader  # noqa: E402

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def mixed_elements():
    for n in 1, 2:
        yield {"pair": (np.float32(n), np.uint16(n)), "name": "x" * n, "tokens": np.arange(n)}


@pytest.mark.parametrize("device", [None, pytest.param("cuda", marks=needs_cuda)])
def test_numbers_become_tensors_and_strings_stay(device):
    (batch,) = Loader(fl.from_generator(mixed_elements).batch(2, ragged=["tokens"]), device=device)
    tokens = batch["tokens"]
    assert [part.dtype for part in batch["pair"]] == [torch.float32, torch.uint16]
    assert (batch["name"].dtype, batch["name"].tolist()) == (object, ["x", "xx"])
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


def test_the_cuda_path_selects_its_device_first_and_waits_before_handing_over(monkeypatch):
    """On a stand-in for `torch.cuda`, whose second GPU is the CPU."""
    cuda, empty_like = mock.MagicMock(), torch.empty_like
    cuda.Stream.return_value.device = torch.device("cpu")
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr(torch, "empty_like", lambda tensor, pin_memory: empty_like(tensor))
    monkeypatch.setattr(torch.Tensor, "record_stream", cuda.record_stream)
    stream = fl.from_generator(mixed_elements).batch(2, ragged=["tokens"])
    (batch,) = loader = Loader(stream, device="cuda:1")
    assert [part.tolist() for part in batch["pair"]] == [[1, 2], [1, 2]]
    assert batch["tokens"].to_list() == [[0], [0, 1]]
    steps = "set_device", "stream", "Stream().synchronize", "record_stream"
    calls = [name for name, _, _ in cuda.mock_calls if name in steps]
    assert calls == [*steps[:3], *["record_stream"] * 4]
    list(loader)
    assert cuda.Stream.call_count == 1
    assert loader.__getstate__()["_copy_stream"] is None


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
