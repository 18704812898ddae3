"""The documents of a packed row stay apart in a real language model."""

import numpy as np
import pytest

import feedline as fl

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
from feedline.transformers import Trainer  # noqa: E402

pytestmark = pytest.mark.slow

DOCUMENTS = [np.random.default_rng(n).integers(1, 64, n) for n in (5, 9, 3, 7, 4, 8)]


@pytest.mark.parametrize("keys", [[], ["attention_mask"]])
@pytest.mark.parametrize("options", [{}, {"use_cache": True}, {"remove_unused_columns": False}])
def test_the_loss_is_that_of_each_document_alone(tmp_path, keys, options):
    if not all(hasattr(transformers.TrainingArguments, name) for name in options):
        pytest.skip("this release of transformers has no such argument")
    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": 16}
    config = transformers.LlamaConfig(
        **sizes, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.5
    )
    model = transformers.LlamaForCausalLM(config)
    with torch.no_grad():
        tensors = [torch.from_numpy(ids)[None] for ids in DOCUMENTS]
        losses = [model(ids, labels=ids).loss.item() for ids in tensors]
    expected = np.average(losses, weights=[len(ids) - 1 for ids in DOCUMENTS])

    rows = [{"input_ids": ids, "labels": ids, "attention_mask": ids > 0} for ids in DOCUMENTS]
    packed = fl.from_rows(rows).pack(["input_ids", "labels", *keys], 20, whole=True).batch(8)
    arguments = transformers.TrainingArguments(
        tmp_path, max_steps=1, report_to="none", use_cpu=True, save_strategy="no", **options
    )
    trainer = Trainer(model, arguments, train_dataset=packed)
    assert trainer.evaluate(packed)["eval_loss"] == pytest.approx(expected, abs=1e-4)
    assert trainer.train().training_loss == pytest.approx(expected, abs=1e-4)
