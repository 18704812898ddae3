"""What the `Trainer` of transformers makes of short batches and padding, on one rank and on two."""

import job
import numpy as np
import pytest
import torch
import transformers
from transformers import LlamaConfig, LlamaForCausalLM

import feedline as fl
from feedline.torch import rank_and_size
from feedline.transformers import Trainer


class Mean(torch.nn.Linear):
    def forward(self, x, labels=None):
        return (
            {"logits": x}
            if labels is None
            else {"loss": x.mean() + 0 * super().forward(x).sum(), "logits": x}
        )


def trainer_of(model, collator=None, compute_metrics=None, **options):
    options |= {"report_to": "none", "disable_tqdm": True, "save_strategy": "no"}
    arguments = transformers.TrainingArguments(
        "run", use_cpu=True, ddp_backend="gloo", per_device_eval_batch_size=4, **options
    )
    return Trainer(model, arguments, data_collator=collator, compute_metrics=compute_metrics)


def padded(stream, batch_size=8, **options):
    return stream.batch(batch_size, remainder="pad", **options)


def each_row_counts_once():
    trainer, (rank, size) = trainer_of(Mean(1, 1)), rank_and_size()
    for count in 9, 13:  # which leaves the second rank none of the last batch, or one row
        rows = job.rows(count)
        streams = [
            rows,
            rows.shard(rank, size),
            padded(rows),
            padded(rows.filter(bool)),
            padded(rows, collate=transformers.default_data_collator),
            padded(rows.shard(rank, size), 2),
            fl.concatenate([padded(rows.take(3)), padded(rows.skip(3))]),
            rows.bucket_by_length("labels", [3, 8], [2, 4, 8], remainder="pad"),
            *[rows.batch(8)] * (size == 1),
        ]
        for stream in streams:
            output = trainer.predict(stream)
            assert output.metrics["test_loss"] == pytest.approx((count - 1) / 2), stream
            assert sorted(output.label_ids) == list(range(count)), stream
            assert (output.predictions[:, 0] == output.label_ids).all(), stream
        unlabelled = trainer.predict(padded(rows.select("x")))
        assert unlabelled.predictions[:, 0].tolist() == list(range(count))
    with pytest.raises(ValueError, match="lost the key 'valid'"):
        trainer.evaluate(padded(rows).select("x", "labels"))


def metrics_by_batch_see_each_row_once():
    seen = []

    def compute_metrics(prediction, compute_result):
        assert len(prediction.losses) == len(prediction.label_ids)
        seen.extend(prediction.label_ids.tolist())
        return {"rows": len(seen)} if compute_result else None

    options = {"batch_eval_metrics": True, "include_for_metrics": ["loss"]}
    trainer = trainer_of(Mean(1, 1), compute_metrics=compute_metrics, **options)
    assert trainer.evaluate(job.rows(9).shard(*rank_and_size()))["eval_rows"] == 9
    assert sorted(seen) == list(range(9))


def a_language_models_loss_is_that_of_one_rank():
    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = LlamaConfig(**sizes, num_attention_heads=2, initializer_range=0.5, use_cache=False)
    model = LlamaForCausalLM(config)
    documents = [np.random.default_rng(n).integers(1, 64, n).tolist() for n in (5, 9, 3, 7, 14)]
    flatten = transformers.DataCollatorWithFlattening()  # whose batch has one row
    trainer = trainer_of(model, flatten, prediction_loss_only=True)
    for count in 3, 5:
        rows = [{"input_ids": ids} for ids in documents[:count]]
        stream = fl.from_generator(lambda rows=rows: rows)
        with torch.no_grad():
            expected = model(**flatten(rows)).loss.item()
        trainer.args.per_device_eval_batch_size = 8 // rank_and_size()[1]
        assert trainer.evaluate(stream)["eval_loss"] == pytest.approx(expected, rel=1e-5)


def training_leaves_out_the_padding():
    trainer = trainer_of(Mean(1, 1), num_train_epochs=1)
    trainer.train_dataset = padded(job.rows(3))
    assert trainer.train().training_loss == pytest.approx(1)


if __name__ == "__main__":
    job.check_on_ranks(
        each_row_counts_once,
        metrics_by_batch_see_each_row_once,
        a_language_models_loss_is_that_of_one_rank,
    )
    job.check_on_ranks(training_leaves_out_the_padding, sizes=[1])
