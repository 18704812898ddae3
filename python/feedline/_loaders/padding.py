"""The rows that `remainder="pad"` adds to a batch of tensors, and how to leave them out."""

import dataclasses
import functools
from collections.abc import Callable, MutableMapping
from typing import Any

import numpy as np
import torch

import feedline as fl
from feedline._loaders.batches import map_values
from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.stage import Stage
from feedline._plan.stages.batches import Batch, Bucket
from feedline._plan.stages.filters import Unbatch
from feedline._plan.stages.maps import Collate


class Padding:
    """Finds it in the batches of one stream. After a batch that does not pad, "valid" is data."""

    def __init__(self, stream: fl.Stream) -> None:
        pads = [stage.remainder == "pad" for stage in _last_batchings(stream._node)]
        self.is_possible = any(pads) or not pads  # ready-made batches may have been padded
        self._is_always_marked = any(pads) and all(pads)

    def valid_rows(self, batch: Any) -> torch.Tensor | None:
        """A bool for each row, or None if the batch has no such mask."""
        masks = []

        def look(value: Any, key: str) -> None:
            if key.rpartition("/")[2] == "valid" and _is_bool_vector(value):
                masks.append((key.count("/"), torch.as_tensor(value)))

        if self.is_possible:
            map_values(look, batch)
        return min(masks, key=lambda found: found[0])[1] if masks else None

    def require_mask(self, valid: torch.Tensor | None) -> None:
        if valid is None and self._is_always_marked:
            raise ValueError(
                "the stream has remainder='pad', but its batches have lost the key 'valid', so "
                "the padding would count as data; keep that key in the maps after the batch"
            )


def _is_bool_vector(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return value.ndim == 1 and value.dtype == torch.bool
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == bool


def only_rows(data: Any, keep: list[bool]) -> Any:
    """Applies to each value that has as many rows as `keep`, and leaves the others alone."""
    return map_values(lambda value, _: _kept(value, keep), data)


def _kept(value: Any, keep: list[bool]) -> Any:
    is_array = isinstance(value, torch.Tensor | np.ndarray) and value.ndim > 0
    if not (is_array or isinstance(value, fl.Ragged)) or len(value) != len(keep):
        return value
    if is_array:
        return value[np.array(keep, bool)]
    lengths = np.diff(value.row_splits.tolist())
    values = _kept(value.values, np.repeat(keep, lengths).tolist())
    return type(value)(values, value.row_splits.new_tensor([0, *np.cumsum(lengths[keep])]))


def collating_no_padding(stream: fl.Stream) -> fl.Stream:
    """Keeps the padding from each `collate`, whose result need not have rows to cut off."""

    def change(stage: Stage) -> Stage:
        if not (isinstance(stage, Collate) and stage.adds_valid):
            return stage
        collate = functools.partial(_collate_valid_rows, stage.function)
        return dataclasses.replace(stage, function=collate, adds_valid=False)

    return fl.Stream(stream._node.with_stages(change))


def _collate_valid_rows(collate: Callable[[Any], Any], pairs: list[tuple[Any, bool]]) -> Any:
    """A rank whose share is all padding keeps a row, to run the model in step with the others."""
    pairs = [pair for pair in pairs if pair[1]] or pairs[:1]
    batch = collate([row for row, _ in pairs])
    if not isinstance(batch, MutableMapping):
        raise TypeError(f"the collator must give a dict, not {type(batch).__name__}")
    if "valid" in batch:
        raise TypeError("the collator gives the key 'valid', which marks padding; rename it")
    batch["valid"] = torch.tensor([bool(is_valid) for _, is_valid in pairs])
    return batch


def _last_batchings(root: Node) -> list[Batch | Bucket]:
    def goes_below(node: Node) -> bool:
        return not isinstance(node.stage, Batch | Bucket | Unbatch)

    stages = (node.stage for node in tree.descend(root, goes_below))
    return [stage for stage in stages if isinstance(stage, Batch | Bucket)]
