"""Streams in the `Trainer` of Hugging Face's transformers. Needs `torch` and `transformers`."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import transformers
from transformers.trainer_utils import get_last_checkpoint

import feedline as fl
from feedline._loaders import division
from feedline.accelerate import PreparedLoader, _AllRanks

__all__ = ["Trainer"]

_STATE_FILE = "feedline_loader.json"
_IGNORED_LABEL = -100
_PACKING = {"positions", "segment_ids"}


class Trainer(transformers.Trainer):
    """A `transformers.Trainer` whose data sets may also be streams.

    A stream of rows is batched by `args` and the `data_collator`. A stream of global batches takes
    no collator, and its batch size replaces that in `args`. Each rank gets its share of a batch,
    evaluation leaves out padding, and a checkpoint keeps the position. The rows of `pack` get
    `position_ids`, which keep their documents apart.

    Args:
        start_options: For `Stream.start`.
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

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        checkpoint = resume_from_checkpoint
        if checkpoint is True and self.args.output_dir and os.path.isdir(self.args.output_dir):
            checkpoint = get_last_checkpoint(self.args.output_dir)  # type: ignore[no-untyped-call]
        self._checkpoint = None if checkpoint in (None, True, False) else os.fspath(checkpoint)
        return super().train(self._checkpoint or resume_from_checkpoint, *args, **kwargs)

    def get_train_dataloader(self) -> Any:
        if not isinstance(stream := self.train_dataset, fl.Stream):
            return super().get_train_dataloader()
        stream = self._batched(stream, self._train_batch_size, "drop")
        loader = _TrainLoader(self.accelerator, stream, self._start_options, self._finish(stream))
        if rows := _rows_of_a_rank(loader):
            self.args.per_device_train_batch_size = self._train_batch_size = rows
        if self._checkpoint and not self.args.ignore_data_skip:
            loader.resume(Path(self._checkpoint, _STATE_FILE))
        self._train_loader = loader
        return loader

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, _TrainLoader):
            if dataloader.has_resumed:
                return dataloader
            dataloader.set_epoch(
                int(self.state.epoch or 0)
            )  # the skipping wrapper has no such call
        return super().get_resumed_dataloader(dataloader, num_batches)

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
            return len(dataloader) * rows * int(self.args.world_size)
        return super().num_examples(dataloader)

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        output = super().evaluation_loop(dataloader, *args, **kwargs)
        if (
            isinstance(dataloader, PreparedLoader)
            and dataloader._loader.dataset._node.traits.length
        ):
            return output._replace(num_samples=self.num_examples(dataloader))  # it counts batches
        return output

    def _evaluation_loader(self, stream: fl.Stream) -> PreparedLoader:
        stream = self._batched(stream, self.args.eval_batch_size, "pad")
        loader = PreparedLoader(self.accelerator, stream, self._start_options, self._finish(stream))
        if rows := _rows_of_a_rank(loader):
            self.args.per_device_eval_batch_size = rows  # by which each batch's loss is weighted
        return loader

    def _batched(self, stream: fl.Stream, rows_of_a_rank: int, uneven: str) -> fl.Stream:
        """`uneven` is the `remainder` for a short batch that several ranks must share."""
        traits = stream._node.traits
        if traits.batched and self.data_collator is not self._default_collator:
            raise ValueError(
                "this stream gives batches, so the data_collator would never be called. Leave the "
                "stream's batch out, or give the collator to it as collate= and not to the Trainer"
            )
        if traits.batched:
            return stream
        ranks = 1 if traits.sharded else self.accelerator.num_processes
        remainder = "drop" if self.args.dataloader_drop_last else uneven if ranks > 1 else "keep"
        collate = self.data_collator
        if self.args.remove_unused_columns:
            collate = functools.partial(_collate_only, collate, {*self._known_keys(), *_PACKING})
        return stream.batch(rows_of_a_rank * ranks, remainder=remainder, collate=collate)

    def _known_keys(self) -> list[str]:
        self._set_signature_columns_if_needed()
        return self._signature_columns or []

    def _finish(self, stream: fl.Stream) -> Callable[[Any], dict[str, Any]]:
        return functools.partial(self._model_inputs, is_collated=stream._node.traits.collated)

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


class _TrainLoader(PreparedLoader):
    has_resumed = False

    def resume(self, state_file: Path) -> None:
        """A checkpoint without the file is left to the `Trainer`, which skips batches."""
        if state_file.exists():
            self.load_state_dict(json.loads(state_file.read_text()))
            self.has_resumed = True

    def set_epoch(self, epoch: int) -> None:
        # Without a length, the `Trainer` counts its epochs from 0 again after a resume.
        if not self.has_resumed:
            super().set_epoch(epoch)


def _collate_only(collate: Callable[[list[Any]], Any], keys: set[str], rows: list[Any]) -> Any:
    def pruned(row: Any) -> Any:
        return {key: row[key] for key in row if key in keys} if isinstance(row, dict) else row

    return collate(list(map(pruned, rows)))


def _rows_of_a_rank(loader: PreparedLoader) -> int | None:
    """In each batch, if that is fixed."""
    stream = loader._loader.dataset
    rows, share = stream._node.traits.full_batches, division.split_share(stream)
    return rows and rows // (share.among if share else 1)
