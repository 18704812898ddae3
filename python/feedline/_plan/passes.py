"""Rewrites of the tree, between the recipe that the user wrote and the stages that run.

None changes a node's identity or traits, so saved states and `len` know nothing of them.
"""

import dataclasses

from feedline import _native
from feedline._plan.mix_node import Mix
from feedline._plan.node import Node
from feedline._plan.order_nodes import Batch, Select, Shuffle, SplitBatches
from feedline._plan.source_nodes import Reading, Source


def prepare(node: Node) -> Node:
    """All the passes."""
    return salt_branches(join_epochs_of_names(cut_batches_early(node)))


def cut_batches_early(node: Node) -> Node:
    """Moves `split_batches` into the batch where it can, so other ranks' rows cost nothing."""
    node = node.with_inputs(cut_batches_early)
    if isinstance(node, SplitBatches):
        return _with_share(node.inputs[0], (node.index, node.count)) or node
    return node


def _with_share(node: Node, share: tuple[int, int]) -> Node | None:
    if isinstance(node, Batch):  # with padding, every rank must pad to the longest row of all
        return None if node.dynamic_pad else dataclasses.replace(node, share=share)
    if isinstance(node, Select | Shuffle) and (cut := _with_share(node.inputs[0], share)):
        return dataclasses.replace(node, inputs=(cut,))
    return None


def join_epochs_of_names(node: Node, are_names: bool = False) -> Node:
    """Gives a `mix` of file names one sequence of epochs, which `read` takes one by one."""
    if are_names and isinstance(node, Mix):
        node = dataclasses.replace(node, joins_epochs=True)
    return node.with_inputs(
        lambda one: join_epochs_of_names(one, are_names or isinstance(node, Reading))
    )


def salt_branches(node: Node, salt: int = 0) -> Node:
    """Makes the sources in each branch of a `mix` draw apart, even where their seeds are equal."""
    if isinstance(node, Source):
        return dataclasses.replace(node, salt=salt) if salt else node
    if not isinstance(node, Mix):
        return node.with_inputs(lambda one: salt_branches(one, salt))
    branches = (
        salt_branches(one, _native.derive_seed(salt, i)) for i, one in enumerate(node.inputs)
    )
    return dataclasses.replace(node, inputs=tuple(branches))
