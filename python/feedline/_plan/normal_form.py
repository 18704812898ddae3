"""Rewrites of the recipe itself. They change what positions look like, so a state has them too."""

import itertools
from collections.abc import Sequence

from feedline._plan import tree
from feedline._plan.node import Node
from feedline._plan.stages.batches import Batch
from feedline._plan.stages.filters import SkipErrors
from feedline._plan.stages.joins import Concatenate
from feedline._plan.stages.order import Shuffle, Slice
from feedline._plan.stages.steps import Steps


def normal_form(node: Node) -> Node:
    return _skip_rows(_flatten_concatenations(node))


def _flatten_concatenations(root: Node) -> Node:
    """Makes one of a chain, whose position would otherwise be nested as deeply."""

    def is_chained(node: Node) -> bool:
        return isinstance(node.stage, Concatenate)

    def parts(node: Node) -> Sequence[Node]:
        if not is_chained(node):
            return node.inputs
        return [one for one in tree.descend(node, is_chained) if not is_chained(one)]

    def remake(node: Node, inputs: tuple[Node, ...]) -> Node:
        is_flattened = is_chained(node) and len(inputs) != len(node.inputs)
        return node.remade(Concatenate(len(inputs)) if is_flattened else node.stage, inputs)

    return tree.fold(root, remake, parts)


def _skip_rows(root: Node) -> Node:
    """Puts a `skip_errors` ahead of the batches that one follows, so that a bad row goes alone."""

    def remake(node: Node, inputs: tuple[Node, ...]) -> Node:
        if not isinstance(node.stage, SkipErrors):
            return node.remade(node.stage, inputs)
        batches = _with_rows_skipped(_with_row_steps_ahead(inputs[0]), node.stage)
        # With no work on whole batches, nothing is left for it to skip.
        return batches if isinstance(batches.stage, Batch) else node.remade(node.stage, (batches,))

    return tree.fold(root, remake)


def _with_row_steps_ahead(node: Node) -> Node:
    """Moves the steps that follow a plain batch ahead of it, as far as that gives the same."""
    *later, batch = tree.descend(node, lambda one: isinstance(one.stage, Steps | Slice | Shuffle))
    stage, stages = batch.stage, [one.stage for one in reversed(later)]
    if (
        not isinstance(stage, Batch)
        or stage.dynamic_pad
        or stage.ragged
        or stage.lists_rows
        or stage.remainder == "pad"
    ):
        return node
    steps = (one for one in stages if isinstance(one, Steps))
    moved = list(itertools.takewhile(lambda step: step.works_by_rows(), steps))
    if not moved:
        return node
    for step in moved:
        stages.remove(step)
    node = batch.inputs[0]
    for one in *moved, stage, *stages:
        node = Node(one, node)
    return node


def _with_rows_skipped(root: Node, skip: SkipErrors) -> Node:
    def below(node: Node) -> Sequence[Node]:
        return () if isinstance(node.stage, SkipErrors) else node.inputs

    def remake(node: Node, inputs: tuple[Node, ...]) -> Node:
        if isinstance(node.stage, Batch) and not isinstance(inputs[0].stage, SkipErrors):
            inputs = (Node(SkipErrors(skip.limit, is_implied=True), *inputs),)
        return node.remade(node.stage, inputs or node.inputs)

    return tree.fold(root, remake, below)
