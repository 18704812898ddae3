"""The recipe that a user wrote: a tree of stages. It is immutable, and may share subtrees."""

from collections.abc import Callable, Iterator
from typing import Any

from feedline._plan import tree
from feedline._plan.stage import Stage
from feedline._plan.traits import Traits


class Node:
    """A stage with its inputs.

    Attributes:
        traits: What is known of its output.
        depth: The stages on the longest way from a source, this one included.
    """

    __slots__ = ("depth", "inputs", "stage", "traits")

    def __init__(self, stage: Stage, *inputs: "Node") -> None:
        self.stage = stage
        self.inputs = inputs
        self.traits: Traits = stage.traits(*(node.traits for node in inputs))
        self.depth: int = 1 + max((node.depth for node in inputs), default=0)

    def walk(self) -> Iterator["Node"]:
        """Every node, inputs first."""
        return tree.walk(self)

    def stages(self) -> Iterator[Stage]:
        return (node.stage for node in self.walk())

    def remade(self, stage: Stage, inputs: tuple["Node", ...]) -> "Node":
        """The node itself, if nothing differs."""
        return self if stage is self.stage and inputs == self.inputs else Node(stage, *inputs)

    def with_stages(self, change: Callable[[Stage], Stage]) -> "Node":
        def remake(node: Node, inputs: tuple[Node, ...]) -> Node:
            return node.remade(change(node.stage), inputs)

        return tree.fold(self, remake)

    def __reduce__(self) -> Any:
        """As a list, since pickle would recurse."""
        listed: list[tuple[Stage, tuple[int, ...]]] = []

        def add(node: Node, inputs: tuple[int, ...]) -> int:
            listed.append((node.stage, inputs))
            return len(listed) - 1

        tree.fold(self, add)
        return _from_list, (listed,)


def _from_list(listed: list[tuple[Stage, tuple[int, ...]]]) -> Node:
    nodes: list[Node] = []
    for stage, inputs in listed:
        nodes.append(Node(stage, *(nodes[index] for index in inputs)))
    return nodes[-1]
