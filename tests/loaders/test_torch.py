"""The PyTorch loader: its tensors."""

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


@pytest.mark.parametrize("dtype", ["int64", "uint16", "uint64", "float32", "bool"])
def test_ragged_rows_are_padded_on_their_device_as_on_the_host(dtype):
    rng = np.random.default_rng(0)
    value = np.iinfo(dtype).max if "u" in dtype else 1
    inner = fl.Ragged(rng.integers(0, 9, (7, 2)).astype(dtype), [0, 0, 3, 4, 7])
    for rows in inner, fl.Ragged(inner, [0, 1, 1, 4]), inner[:1]:
        (tensors,) = Loader(fl.from_generator(lambda rows=rows: [rows]))
        for length in None, 0, 2, 5:
            expected = rows.to_padded(value, length)
            assert np.array_equal(tensors.to_padded(value, length).numpy(), expected)
            assert tensors.to("meta").to_padded(value, length).shape == expected.shape
        assert tensors[1:].to_padded(value).tolist() == rows[1:].to_padded(value).tolist()
    with pytest.raises(ValueError, match="cannot pad"):
        tensors.to_padded("")
