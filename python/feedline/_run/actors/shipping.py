"""A stream on its way to other machines."""

import contextlib
import functools
import io
import os
import pickle
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline._run.launch import Run
from feedline._run.mapped_files import Extent, map_privately
from feedline._run.program import TaskPickler
from feedline._run.settings import Settings


class Shipment(NamedTuple):
    """Arrays lie outside the pickle, and a memory map goes by its file's name."""

    pickled: bytes
    buffers: list[Extent | NDArray[np.uint8]]
    settings: Settings

    @staticmethod
    def of(run: Run) -> "Shipment":
        pickler = TaskPickler(file := io.BytesIO())
        try:
            pickler.dump(run)
        except Exception as error:
            raise TypeError(
                f"the stream cannot be pickled, and so cannot go to Ray's workers: {error}. Make "
                "that object on first use, and leave it out in __getstate__"
            ) from error
        buffers = [
            one if isinstance(one, Extent) else one.ravel().view(np.ndarray).view(np.uint8)
            for one in pickler.take_contents()
        ]
        # The environment holds keys, and is for Ray's `runtime_env` to pass on.
        return Shipment(file.getvalue(), buffers, Settings.current()._replace(environment={}))

    def unpack(self) -> Run:
        """Also gives this process the sender's folder, modules and settings of libraries."""
        sys.path += [entry for entry in self.settings.path if entry not in sys.path]
        with contextlib.suppress(OSError):
            os.chdir(self.settings.folder or ".")
        self.settings.apply_to_libraries()
        mapped = functools.cache(_mapped)
        buffers: list[Any] = [
            mapped(one.file.path)[one.start : one.end]  # type: ignore[union-attr]
            if isinstance(one, Extent)
            else one.copy().data  # since Ray's may not be written to
            for one in self.buffers
        ]
        run: Run = pickle.loads(self.pickled, buffers=buffers)
        return run


def _mapped(path: bytes) -> memoryview:
    with open(os.fsdecode(path), "rb") as file:
        return map_privately(file.fileno())
