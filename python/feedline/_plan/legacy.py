"""All that is kept of version 1, so that a run which began under it goes on as it would have.

Version 1 visited a shuffle's slots in their own order, let branches of a `mix` and ranks draw
alike, and ran the function of a `flat_map` to its end before it took any child.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from feedline._plan import passes
from feedline._plan.batch_nodes import Batch, SplitBatches
from feedline._plan.callables import children_of
from feedline._plan.node import Node
from feedline._plan.order_nodes import Shuffle
from feedline._plan.value_nodes import FlatMap


def prepare(node: Node) -> Node:
    """Stands in for `passes.prepare`."""
    return _with_old_rules(passes.join_epochs_of_names(passes.cut_batches_early(node)))


def _with_old_rules(node: Node) -> Node:
    node = node.with_inputs(_with_old_rules)
    if isinstance(node, Shuffle):
        return dataclasses.replace(node, keyed=False)
    if isinstance(node, Batch | SplitBatches):
        return dataclasses.replace(node, draws_apart=False)
    if isinstance(node, FlatMap):
        return dataclasses.replace(node, function=_run_to_the_end(node.function))
    return node


def _run_to_the_end(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return functools.wraps(function)(lambda element: tuple(children_of(function, element)))


def migrate_position(position: Any) -> Any:
    """A position of version 1 in today's format, where `skip_errors` has counts for each epoch."""
    if isinstance(position, list):
        return list(map(migrate_position, position))
    if not isinstance(position, dict):
        return position
    fields = {name: migrate_position(value) for name, value in position.items()}
    return {**fields, "counts": []} if "skipped" in fields else fields
