"""Gathers the results of a `Trainer`'s evaluation from ranks whose batches differ in size."""

from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, recursively_apply


class Gatherer:
    """Stands in for the `Trainer`'s `gather_function`. All ranks must make the same calls.

    Attributes:
        total_rows: Of all ranks and steps so far.
        items: What this rank's loss is a mean over in this step, if that is not its rows.
        expects_loss: Whether the next call has copies of the step's loss.
    """

    def __init__(self, accelerator: Accelerator, as_objects: bool) -> None:
        self._accelerator, self._as_objects = accelerator, as_objects
        self._rows: list[int] = []
        self.total_rows = 0
        self.items: float | None = None
        self.expects_loss = False

    def begin_step(self, rows: int) -> None:
        """With 0 rows, what this rank computes is left out."""
        self._rows = [int(count) for count in self._of_all_ranks(rows)]
        self.total_rows += sum(self._rows)
        self.items = None

    def __call__(self, data: Any) -> Any:
        if self.expects_loss:
            self.expects_loss = False
            return self._losses(float(data[0]))
        if self._as_objects and len(self._rows) > 1:
            return gather_object(data if self._rows[self._accelerator.process_index] else [])
        return recursively_apply(self._joined, data, error_on_other_type=len(self._rows) > 1)

    def _losses(self, own: float) -> torch.Tensor:
        """One for each row. Their mean is the loss that the global batch would have on one rank."""
        losses, rows = self._of_all_ranks(own), torch.tensor(self._rows)
        if self.items is not None:
            items = self._of_all_ranks(self.items) * (rows > 0)
            if items.sum() > 0:
                weights = items / items.sum() * rows.sum() / rows
                losses = torch.where(items > 0, losses * weights, 0)
        return losses.repeat_interleave(rows)

    def _joined(self, tensor: torch.Tensor) -> torch.Tensor:
        tensor = tensor if tensor.ndim else tensor[None]
        if len(self._rows) == 1:
            return tensor
        lengths = [int(length) for length in self._of_all_ranks(len(tensor))]
        filling = tensor.new_zeros((max(lengths) - len(tensor), *tensor.shape[1:]))
        parts = self._accelerator.gather(torch.cat([tensor, filling])).chunk(len(lengths))
        of_ranks = zip(parts, lengths, self._rows, strict=True)
        return torch.cat([part[: length if rows else 0] for part, length, rows in of_ranks])

    def _of_all_ranks(self, number: float) -> torch.Tensor:
        own = torch.tensor([number], dtype=torch.float32, device=self._accelerator.device)
        gathered: torch.Tensor = self._accelerator.gather(own)
        return gathered.cpu()
