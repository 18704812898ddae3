"""Streams in the `Trainer` of Hugging Face's transformers. Needs `torch` and `transformers`."""

import contextlib
import functools
import inspect
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate.utils import gather_object
from transformers.trainer_utils import get_last_checkpoint, has_length

import feedline as fl
from feedline._loaders import division
from feedline._loaders.evaluation import Gatherer
from feedline._loaders.padding import collating_no_padding, only_rows
from feedline._loaders.versions import require_at_least
from feedline.accelerate import PreparedLoader, _AllRanks, _data_parallel_share, _ranks_of_a_model
from feedline.errors import FailedPreconditionError

__all__ = ["Trainer"]

require_at_least(transformers, (4, 57))

_STATE_FILE = "feedline_loader.json"
_IGNORED_LABEL = -100
_PACKING = {"positions", "segment_ids"}


class Trainer(transformers.Trainer):
    """A `transformers.Trainer` whose data sets may also be streams.

    A stream of rows is batched by `args` and the `data_collator`. A stream of global batches takes
    no collator, and its batch size replaces that in `args`. Each rank gets its share of a batch,
    rows of padding are left out, and a checkpoint keeps the position. The rows of `pack` get
    `position_ids`, which keep their documents apart.

    Args:
        *args: Those of `transformers.Trainer`.
        start_options: For `Stream.start`.
        **kwargs: The same.

    Examples:
        >>> import torch, transformers
        >>> from feedline.transformers import Trainer
        >>> arguments = transformers.TrainingArguments("out", per_device_train_batch_size=4)
        >>> rows = fl.from_rows({"input": np.ones((8, 2), np.float32)}, shuffle=True, seed=0)
        >>> trainer = Trainer(torch.nn.Linear(2, 1), arguments, train_dataset=rows)
        >>> next(iter(trainer.get_train_dataloader()))["input"].shape
        torch.Size([4, 2])
    """

    def __init__(
        self, *args: Any, start_options: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        given = inspect.signature(super().__init__).bind(*args, **kwargs).arguments
        self._default_collator = None if given.get("data_collator") else self.data_collator
        self._start_options = dict(start_options or {})
        self._checkpoint: str | None = None  # that training goes on from
        self._train_loader: _TrainLoader | None = None
        self._gatherer: Gatherer | None = None  # while a stream is evaluated

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        checkpoint = resume_from_checkpoint
        if checkpoint is True and self.args.output_dir and os.path.isdir(self.args.output_dir):
            checkpoint = get_last_checkpoint(self.args.output_dir)  # type: ignore[no-untyped-call]
        self._checkpoint = None if checkpoint in (None, True, False) else os.fspath(checkpoint)
        return super().train(self._checkpoint or resume_from_checkpoint, *args, **kwargs)

    def get_train_dataloader(self) -> Any:
        if not isinstance(stream := self.train_dataset, fl.Stream):
            return super().get_train_dataloader()
        is_alone = stream._node.traits.sharded or _data_parallel_share(self.accelerator).among == 1
        stream = self._batched(stream, self._train_batch_size, "keep" if is_alone else "drop")
        loader = _TrainLoader(self, stream)
        if rows := _rows_of_a_rank(loader):
            self.args.per_device_train_batch_size = self._train_batch_size = rows
        if self._checkpoint and not self.args.ignore_data_skip:
            loader.resume(Path(self._checkpoint))
        self._train_loader = loader
        return loader

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        data: Any = self.eval_dataset if eval_dataset is None else eval_dataset
        if isinstance(data, str):
            data = self.eval_dataset[data]  # type: ignore[index]
        if isinstance(data, fl.Stream):
            return self._evaluation_loader(data)
        return super().get_eval_dataloader(eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if isinstance(test_dataset, fl.Stream):
            return self._evaluation_loader(test_dataset)
        return super().get_test_dataloader(test_dataset)

    def num_examples(self, dataloader: Any) -> int:
        """Of a stream, the rows of its batches on all ranks, padding included."""
        if isinstance(dataloader, PreparedLoader) and (rows := _rows_of_a_rank(dataloader)):
            return len(dataloader) * rows * _data_parallel_share(self.accelerator).among
        return super().num_examples(dataloader)

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(dataloader, _EvaluationLoader):
            return super().evaluation_loop(dataloader, *args, **kwargs)
        gatherer, step = dataloader.gatherer, self.prediction_step

        def noting_the_loss(*args: Any, **kwargs: Any) -> Any:
            results = step(*args, **kwargs)
            gatherer.expects_loss = results[0] is not None
            return results

        with (
            _replaced(self, "gather_function", gatherer),
            _replaced(self, "_gatherer", gatherer),
            _replaced(self, "prediction_step", noting_the_loss),  # a subclass's too
            _replaced(self.args, "average_tokens_across_devices", False),  # the gatherer does that
        ):
            output = super().evaluation_loop(dataloader, *args, **kwargs)  # type: ignore[arg-type]
        return output._replace(num_samples=gatherer.total_rows)

    def _get_num_items_in_batch(self, *args: Any, **kwargs: Any) -> Any:
        items = super()._get_num_items_in_batch(*args, **kwargs)
        if self._gatherer is not None and items is not None:
            self._gatherer.items = float(torch.as_tensor(items).sum())
        return items

    def _evaluation_loader(self, stream: fl.Stream) -> PreparedLoader:
        if getattr(self.args, "use_legacy_prediction_loop", False):
            raise ValueError("use_legacy_prediction_loop cannot evaluate a stream; leave it out")
        return _EvaluationLoader(self, self._batched(stream, self.args.eval_batch_size, "pad"))

    def _batched(self, stream: fl.Stream, rows_of_a_rank: int, remainder: str) -> fl.Stream:
        traits = stream._node.traits
        if traits.batched and self.data_collator is not self._default_collator:
            raise ValueError(
                "this stream gives batches, so the data_collator would never be called. Leave the "
                "stream's batch out, or give the collator to it as collate= and not to the Trainer"
            )
        if traits.batched:
            return stream
        ranks = 1 if traits.sharded else _data_parallel_share(self.accelerator).among
        remainder = "drop" if self.args.dataloader_drop_last else remainder
        collate = self.data_collator
        if self.args.remove_unused_columns:
            collate = functools.partial(_collate_only, collate, {*self._known_keys(), *_PACKING})
        return stream.batch(rows_of_a_rank * ranks, remainder=remainder, collate=collate)

    def _known_keys(self) -> list[str]:
        self._set_signature_columns_if_needed()
        return self._signature_columns or []

    def _model_inputs(self, batch: Any, is_collated: bool) -> dict[str, Any]:
        """Unless a collator has done so, it chooses and names the keys as the default one would."""
        if not isinstance(batch, Mapping):
            raise TypeError(f"Trainer needs batches that are dicts, not {type(batch).__name__}")
        known = self._known_keys()
        if "position_ids" in known and batch.keys() >= _PACKING:
            batch = self._with_documents_apart(dict(batch))
        if is_collated:
            ours = (
                {"valid", *_PACKING}.difference(known)
                if self.args.remove_unused_columns
                else {"valid"}
            )
            return {key: value for key, value in batch.items() if key not in ours}
        keeps_all = not self.args.remove_unused_columns
        return {
            "labels" if key == "label" and "label" not in self.label_names else key: value
            for key, value in batch.items()
            if key in known or (keeps_all and key != "valid")
        }

    def _with_documents_apart(self, packed: dict[str, Any]) -> dict[str, Any]:
        """Models find the documents by `position_ids`, but only without a mask and a cache."""
        positions, labels = packed["positions"], packed.get("labels")
        batch = {"position_ids": positions.long(), **packed}
        batch.pop("attention_mask", None)
        if "use_cache" in self._known_keys():
            batch["use_cache"] = False
        # A model that shifts its labels would predict a document's first token from the one before.
        if labels is not None and hasattr(self.model, "generate"):
            batch["labels"] = labels.masked_fill(positions == 0, _IGNORED_LABEL)
        return batch

    def _save_rng_state(self, output_dir: str) -> None:
        """Every rank calls this, before the file that makes a checkpoint whole is written."""
        super()._save_rng_state(output_dir)
        if self._train_loader is not None:
            state = _AllRanks(self._train_loader).state_dict()
            if self.args.should_save:
                Path(output_dir, _STATE_FILE).write_text(json.dumps(state))


class _ModelInputs(PreparedLoader):
    """Gives batches without their rows of padding, unless there are no others."""

    def __init__(self, trainer: Trainer, stream: fl.Stream) -> None:
        super().__init__(trainer.accelerator, collating_no_padding(stream), trainer._start_options)
        self._trainer = trainer

    def _handed_out(self, batch: Any) -> Any:
        if self._valid is not None and any(keep := self._valid.tolist()) and not all(keep):
            batch = only_rows(batch, keep)
        return self._trainer._model_inputs(batch, self._loader.dataset._node.traits.collated)


class _TrainLoader(_ModelInputs):
    _has_resumed = False

    def resume(self, checkpoint: Path) -> None:
        """A checkpoint without a position is left to the `Trainer`, which skips batches."""
        if (checkpoint / _STATE_FILE).exists():
            self.load_state_dict(json.loads((checkpoint / _STATE_FILE).read_text()))
            self._has_resumed = True
        elif (progress := checkpoint / transformers.trainer.TRAINER_STATE_NAME).exists():
            epoch = int(json.loads(progress.read_text())["epoch"] or 0)
            if epoch and not has_length(self):
                raise FailedPreconditionError(
                    f"{checkpoint} has no {_STATE_FILE}, and past the first epoch its steps do not "
                    "tell the position in a stream without a len. To start the data anew, set "
                    "ignore_data_skip=True"
                )
            self.set_epoch(epoch)  # what `skip_first_batches` gives has no such call

    def set_epoch(self, epoch: int) -> None:
        # Without a length, the `Trainer` counts its epochs from 0 again after a resume.
        if not self._has_resumed:
            super().set_epoch(epoch)

    def _batches_passed(self) -> int:
        # All, since without a length the `Trainer` skips those of earlier epochs too.
        skipping = self._accelerator.gradient_state.active_dataloader
        return int(skipping.skip_batches) if self._has_resumed else 0


class _EvaluationLoader(_ModelInputs):
    """Tells its `gatherer` how many rows of each batch count."""

    def __init__(self, trainer: Trainer, stream: fl.Stream) -> None:
        super().__init__(trainer, stream)
        self.gatherer = Gatherer(trainer.accelerator, trainer.args.eval_use_gather_object)
        self._is_spare = False  # whether the batch is only there to keep this rank in step

    def _batches(self) -> Iterator[tuple[Any, bool]]:
        if division.shard_shares(self._loader.dataset) and self._accelerator.num_processes > 1:
            return self._in_step(super()._batches())
        return super()._batches()

    def _in_step(self, batches: Iterator[tuple[Any, bool]]) -> Iterator[tuple[Any, bool]]:
        """Repeats the last batch until the other ranks' shards have ended too."""
        batch, is_last = next(batches, (None, True))
        if any(gather_object([batch is None])):
            raise ValueError("a rank's shard has no batch; leave the division to the Trainer")
        self._is_spare = False
        while not all(gather_object([is_last])):
            yield batch, False
            self._is_spare = is_last
            batch, is_last = next(batches, (batch, True))
        yield batch, True

    def _handed_out(self, batch: Any) -> Any:
        self._padding.require_mask(self._valid)
        inputs = super()._handed_out(batch)
        rows = _rows_in(inputs) if self._valid is None else self._valid.sum()
        is_copy = self._accelerator.process_index % _ranks_of_a_model(self._accelerator)
        self.gatherer.begin_step(0 if self._is_spare or is_copy else int(rows))
        return inputs


@contextlib.contextmanager
def _replaced(owner: object, attribute: str, value: object) -> Iterator[None]:
    own = vars(owner)
    before = {attribute: own[attribute]} if attribute in own else {}
    own[attribute] = value
    try:
        yield
    finally:
        del own[attribute]
        own.update(before)


def _collate_only(collate: Callable[[list[Any]], Any], keys: set[str], rows: list[Any]) -> Any:
    def pruned(row: Any) -> Any:
        return {key: row[key] for key in row if key in keys} if isinstance(row, dict) else row

    return collate(list(map(pruned, rows)))


def _rows_in(inputs: dict[str, Any]) -> int:
    return next((len(one) for one in inputs.values() if getattr(one, "ndim", 0)), 1)


def _rows_of_a_rank(loader: PreparedLoader) -> int | None:
    """In each batch, if that is fixed."""
    stream = loader._loader.dataset
    rows, share = stream._node.traits.full_batches, division.split_share(stream)
    return rows and rows // (share.among if share else 1)
