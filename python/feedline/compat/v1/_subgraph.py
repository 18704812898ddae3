"""The part of a graph that a function builds, to be run on demand: a branch or a loop's body."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline.compat.v1._dtypes import Array, DType
from feedline.compat.v1._graph import Runner, control_dependencies
from feedline.compat.v1._plan import Node, Plan
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._structure import leaves, map_leaves
from feedline.compat.v1._tensor import (
    Kind,
    Operation,
    Tensor,
    constant,
    convert_to_tensor,
    placeholder,
    serial_numbers,
)


class Subgraph:
    """What `build` makes runs only within `run`. What it uses from outside is run beforehand.

    Attributes:
        results: What `build` returned, with tensors for its plain values and its operations.
        outputs: The tensors among those, in order. A sparse one counts as its three parts.
        captured: The tensors from outside, whose values `run` needs.
        awaited: The operations from outside that it must run after.
    """

    def __init__(
        self, build: Callable[..., Any], parameters: Sequence[tuple[DType, Any]] = ()
    ) -> None:
        first = next(serial_numbers)
        self._parameters = [placeholder(dtype, shape) for dtype, shape in parameters]
        self.results = map_leaves(_as_result, build(*self._parameters))
        self.outputs = tensors_of(self.results)
        outside = _nodes_before(first, self.outputs)
        self.captured = [node for node in outside if isinstance(node, Tensor)]
        self.awaited = [node for node in outside if isinstance(node, Operation)]

    def run(
        self, session: Runner, captured: Mapping[Tensor, Array], *arguments: Any
    ) -> list[Array]:
        feeds = dict(captured)
        for parameter, argument in zip(self._parameters, arguments, strict=True):
            feeds[parameter] = np.asarray(argument, parameter.dtype._numpy)
        values = session._resource(self._plan).run(session, feeds)
        return [values[tensor] for tensor in self.outputs]

    def _plan(self) -> Plan:
        """Made at the first run, since planning works out constants, and that may fail."""
        return Plan(self.outputs, {*self.captured, *self.awaited, *self._parameters}, {})


def enclosing(
    name: str,
    run: Callable[..., Any],
    subgraphs: Sequence[Subgraph],
    inputs: Sequence[Tensor],
    outputs: Sequence[tuple[DType, Any]],
) -> list[Tensor]:
    """The outputs of an operation that calls `run(session, captured, *inputs)`."""
    captured = [tensor for subgraph in subgraphs for tensor in subgraph.captured]
    awaited = [op for subgraph in subgraphs for op in subgraph.awaited]

    def call(session: Runner, *arrays: Array) -> Any:
        values = dict(zip(captured, arrays[len(inputs) :], strict=True))
        return run(session, values, *arrays[: len(inputs)])

    return Operation(name, call, [*inputs, *captured], outputs, Kind.STATEFUL, awaited).outputs


def tensors_of(structure: Any) -> list[Tensor]:
    return [tensor for leaf in leaves(structure) for tensor in getattr(leaf, "_parts", [leaf])]


def with_tensors(structure: Any, tensors: Iterable[Tensor]) -> Any:
    """The reverse of `tensors_of`."""
    remaining = iter(tensors)

    def take(leaf: Any) -> Tensor | SparseTensor:
        if isinstance(leaf, SparseTensor):
            return SparseTensor(*itertools.islice(remaining, 3))
        return next(remaining)

    return map_leaves(take, structure)


def _as_result(value: Any) -> Tensor | SparseTensor:
    if value is None:
        raise ValueError("the function of a branch or a loop must return a value")
    if isinstance(value, Operation):
        with control_dependencies([value]):
            return constant(True)
    return value if isinstance(value, SparseTensor) else convert_to_tensor(value)


def _nodes_before(serial_number: int, targets: Iterable[Node]) -> list[Node]:
    """The nodes made before `serial_number` that `targets` need directly, or through later ones."""
    found: list[Node] = []
    seen: set[Node] = set()
    stack = list(targets)
    while stack:
        node = stack.pop()
        if node in seen:
            continue
        seen.add(node)
        op = node.op if isinstance(node, Tensor) else node
        if op._serial_number < serial_number:
            found.append(node)
        else:
            stack += [*op.inputs, *op.control_inputs]
    return found
