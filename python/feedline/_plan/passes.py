"""Rewrites of the tree, between the recipe that the user wrote and the stages that run.

Saved states and `len` know nothing of them: they go by the tree as it was written.
"""

import dataclasses

from feedline import _native
from feedline._plan.batch_nodes import Batch, Bucket, SplitBatches
from feedline._plan.join_nodes import Concatenate, Lanes, Mix, Zip
from feedline._plan.node import Node
from feedline._plan.order_nodes import Salted, Select, Shuffle
from feedline._plan.source_nodes import Reading, Source
from feedline._plan.step_nodes import MixUp, StepNode
from feedline._plan.value_nodes import SkipErrors


def prepare(node: Node) -> Node:
    """All the passes."""
    for rewrite in (
        cut_batches_early,
        put_off_past_buckets,
        join_epochs_of_names,
        salt_lanes,
        salt_branches,
    ):
        node = rewrite(node)
    return node


def cut_batches_early(node: Node) -> Node:
    """Moves `split_batches` into the batch or the lanes, so other ranks' rows cost nothing."""
    node = node.with_inputs(cut_batches_early)
    if isinstance(node, SplitBatches):
        return _with_share(node.inputs[0], (node.index, node.count)) or node
    return node


def _with_share(node: Node, share: tuple[int, int]) -> Node | None:
    if isinstance(node, Batch):  # with padding, every rank must pad to the longest row of all
        return None if node.dynamic_pad else dataclasses.replace(node, share=share)
    if isinstance(node, Lanes):
        index, each = share[0], len(node.inputs) // share[1]
        return dataclasses.replace(node, own=range(index * each, (index + 1) * each))
    if isinstance(node, Select | Shuffle | MixUp) and (cut := _with_share(node.inputs[0], share)):
        return dataclasses.replace(node, inputs=(cut,))
    return None


def put_off_past_buckets(node: Node) -> Node:
    """Lets the last maps ahead of a bucket wait for the batch, if they leave its key alone.

    Not ahead of a `skip_errors`, where a failure would cost a batch in place of an element.
    """
    if isinstance(node, SkipErrors):
        return node
    while isinstance(node, Bucket) and isinstance(last := node.inputs[0], StepNode):
        if any(_overlap(key, node.key) for key in last.keys_touched()):
            break
        node = dataclasses.replace(node, inputs=last.inputs, late=(last, *node.late))
    return node.with_inputs(put_off_past_buckets)


def _overlap(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    return not short or f"{long}/".startswith(f"{short}/")


def join_epochs_of_names(node: Node, are_names: bool = False) -> Node:
    """Gives a `mix` of file names one sequence of epochs, which `read` takes one by one."""
    if are_names and isinstance(node, Mix):
        node = dataclasses.replace(node, joins_epochs=True)
    return node.with_inputs(
        lambda one: join_epochs_of_names(one, are_names or isinstance(node, Reading))
    )


def salt_lanes(node: Node) -> Node:
    """Makes the pools, mixes and elements of each lane draw apart."""
    node = node.with_inputs(salt_lanes)
    if not isinstance(node, Lanes):
        return node
    lanes = (_salted(one, _native.derive_seed(1, i)) for i, one in enumerate(node.inputs))
    return dataclasses.replace(node, inputs=tuple(lanes))


def _salted(node: Node, salt: int) -> Node:
    """All that lies ahead of a shard must be alike in all lanes, or their shards would overlap."""
    if isinstance(node, Source) or (isinstance(node, Select) and node.step > 1):
        return Salted((node,), salt, salts_seed=True)
    if isinstance(node, Mix):
        node = dataclasses.replace(node, salt=_native.derive_seed(node.salt, salt))
    return node.with_inputs(lambda one: _salted(one, salt))


def salt_branches(node: Node, salt: int = 0) -> Node:
    """Makes the sources in each branch draw apart, even where their seeds are equal."""
    if isinstance(node, Source):
        return Salted((node,), salt) if salt else node
    if not isinstance(node, Mix | Concatenate | Zip):
        return node.with_inputs(lambda one: salt_branches(one, salt))
    branches = (
        salt_branches(one, _native.derive_seed(salt, i)) for i, one in enumerate(node.inputs)
    )
    return dataclasses.replace(node, inputs=tuple(branches))
