"""Operations that run other things: groups, initialisers and Python functions."""

from collections.abc import Callable, Sequence
from typing import Any

from feedline.compat.v1._dtypes import Array, as_dtype, to_array
from feedline.compat.v1._graph import Runner, control_dependencies
from feedline.compat.v1._session import for_user, map_fetches
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._tensor import (
    Kind,
    Operation,
    Tensor,
    apply,
    convert_to_tensor,
)
from feedline.errors import InvalidArgumentError, OutOfRangeError


def group(*inputs: Any, name: str | None = None) -> Operation:
    """An operation that runs all of `inputs`."""
    ops: list[Operation] = []
    map_fetches(lambda node: ops.append(node.op if isinstance(node, Tensor) else node), inputs)
    return Operation(name or "group", lambda: None, control_inputs=ops)


def no_op(name: str | None = None) -> Operation:
    return group(name=name or "NoOp")


def initializer() -> Operation:
    """An operation that does nothing: all state starts by itself."""
    return no_op("init")


global_variables_initializer = initialize_all_variables = initializer
local_variables_initializer = initialize_local_variables = initializer


def identity(input: Any, name: str | None = None) -> Any:
    """A new tensor of the same value, to which `control_dependencies` can attach."""
    if isinstance(input, SparseTensor):
        return SparseTensor(*map(identity, input._parts))
    tensor = convert_to_tensor(input)
    return apply(name or "Identity", lambda a: a, [tensor], tensor.dtype, tensor.shape, Kind.MOVING)


stop_gradient = identity


def after_all(
    tensors: Sequence[Any], name: str | None = None, control_inputs: Any = None
) -> list[Any]:
    """`tf.tuple`: the same tensors, none of which is ready before all of them are."""
    inputs = [convert_to_tensor(value) for value in tensors]
    with control_dependencies([*inputs, *(control_inputs or ())]):
        return list(map(identity, inputs))


def py_func(
    func: Callable[..., Any],
    inp: Sequence[Any],
    Tout: Any,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Calls `func` on the values of `inp`. Its exceptions reach the caller as they are."""
    is_list = isinstance(Tout, list | tuple)
    dtypes = [as_dtype(dtype) for dtype in (Tout if is_list else [Tout])]

    def call(session: Runner, *arrays: Array) -> list[Array]:
        try:
            returned = func(*(for_user(array.copy()) for array in arrays))
        except StopIteration:
            raise OutOfRangeError("the function of a py_func has ended") from None
        is_one = len(dtypes) == 1 and not (is_list and isinstance(returned, list | tuple))
        results = [returned] if is_one else [] if returned is None else list(returned)
        if len(results) != len(dtypes):
            raise InvalidArgumentError(f"py_func gave {len(results)} values for {len(dtypes)} Tout")
        try:
            return [to_array(value, dtype) for value, dtype in zip(results, dtypes, strict=True)]
        except TypeError as error:
            raise InvalidArgumentError(f"py_func's result does not fit Tout: {error}") from None

    inputs = [convert_to_tensor(value) for value in inp]
    op = Operation(name or "py_func", call, inputs, [(d, None) for d in dtypes], Kind.STATEFUL)
    return (op.outputs if is_list else op.outputs[0]) if dtypes else op
