"""Lets pickles from earlier releases find the classes that have moved since."""

import importlib
import sys
import types
from typing import Any

# Each old module, and where its classes are now.
_MOVES = {
    "_features": ["_records.features"],
    "_files": ["_io.files"],
    "_messages": ["_records.messages"],
    "_messages.containers": ["_records.messages.containers"],
    "_messages.features": ["_records.messages.features"],
    "_messages.lists": ["_records.messages.lists"],
    "_messages.message": ["_records.messages.message"],
    "_parsing": ["_records.parsing"],
    "_ragged": ["_base.ragged"],
    "_readers": ["_records.readers"],
    "_record_array": ["_sources.record_array"],
    "_stream.node": ["_plan.node"],
    "_stream.order_nodes": ["_plan.order_nodes", "_plan.batch_nodes"],
    "_stream.source_nodes": [
        "_plan.source_nodes",
        "_plan.join_nodes",
        "_sources.files",
        "_sources.generators",
        "_sources.joins",
        "_sources.rows",
    ],
    "_stream.sources": ["_sources.files", "_sources.generators", "_sources.joins", "_sources.rows"],
    "_stream.stats": ["_run.stats"],
    "_stream.stream": ["_stream"],
    "_stream.table": ["_sources.table"],
    "_stream.value_nodes": ["_plan.value_nodes", "_plan.step_nodes", "_plan.map_nodes"],
    "_survey": ["_sources.survey"],
    "_tfds": ["_sources.tfds"],
    "_tfds.features": ["_sources.tfds.features"],
    "_tfds.source": ["_sources.tfds.source"],
    "_writer": ["_records.writer"],
}


class _MovedModule(types.ModuleType):
    def __getattr__(self, name: str) -> Any:
        homes = [] if name.startswith("__") else _MOVES[self.__name__.removeprefix("feedline.")]
        for home in homes:
            module = importlib.import_module(f"feedline.{home}")
            if hasattr(module, name):
                return getattr(module, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def register_old_modules() -> None:
    for old in _MOVES:
        sys.modules[f"feedline.{old}"] = _MovedModule(f"feedline.{old}")
