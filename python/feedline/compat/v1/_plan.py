"""The steps that lead to some fetches, put in order once and run many times."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from feedline import errors
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._graph import Runner
from feedline.compat.v1._tensor import Kind, Operation, Tensor

Node = Tensor | Operation
Values = dict[Tensor, Array]


class Plan:
    """Runs each operation that `targets` need once, and none that only fed tensors need.

    What depends on constants alone is kept in `constants`, which a session's plans share. So a
    `cast` of a whole data set is done once, and not again for every row that is taken from it.
    """

    def __init__(self, targets: Iterable[Node], fed: Collection[Node], constants: Values) -> None:
        self._constants: Values = {}
        self._steps: list[Operation] = []
        for op in _in_order(targets, fed):
            if _is_constant(op, self._constants) and not any(t in fed for t in op.outputs):
                self._fold(op, constants)
            else:
                self._steps.append(op)

    def run(self, session: Runner, feeds: Mapping[Tensor, Array]) -> Values:
        values = {**self._constants, **feeds}
        for op in self._steps:
            _evaluate(op, values, session)
        return values

    def _fold(self, op: Operation, shared: Values) -> None:
        if not all(tensor in shared for tensor in op.outputs):
            _evaluate(op, shared, None)
        for tensor in op.outputs:
            shared[tensor].flags.writeable = False  # which tells a session to hand out a copy
            self._constants[tensor] = shared[tensor]


def _is_constant(op: Operation, constants: Values) -> bool:
    """An assertion, which has no outputs, is checked in each run."""
    if op._kind is Kind.STATEFUL or op.control_inputs or not op.outputs:
        return False
    return all(tensor in constants for tensor in op.inputs)


def _evaluate(op: Operation, values: Values, session: Runner | None) -> None:
    inputs = [values[tensor] for tensor in op.inputs]
    if op._kind is Kind.STATEFUL:
        results = op._fn(session, *inputs)
    else:
        try:
            results = op._fn(*inputs)
        except errors.Error:
            raise
        except (ValueError, IndexError) as error:
            raise errors.InvalidArgumentError(f"{op.name}: {error}") from None
    for tensor, result in zip(op.outputs, results or (), strict=True):
        values.setdefault(tensor, np.asarray(result, tensor.dtype._numpy))


def _in_order(targets: Iterable[Node], fed: Collection[Node]) -> list[Operation]:
    """Depth first, without recursion, since a Python loop can build a very long chain."""

    def producers(nodes: Iterable[Node]) -> list[tuple[Operation, bool]]:
        return [(n.op if isinstance(n, Tensor) else n, False) for n in nodes if n not in fed][::-1]

    order: list[Operation] = []
    seen: set[Operation] = set()
    stack = producers(targets)
    while stack:
        op, inputs_are_done = stack.pop()
        if inputs_are_done:
            order.append(op)
        elif op not in seen and not (op.outputs and all(t in fed for t in op.outputs)):
            seen.add(op)
            stack += [(op, True), *producers([*op.control_inputs, *op.inputs])]
    return order
