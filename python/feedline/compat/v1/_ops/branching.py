"""Branches and loops."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._graph import Runner, control_dependencies
from feedline.compat.v1._names import either
from feedline.compat.v1._ops.casts import to_int32
from feedline.compat.v1._ops.checks import Assert
from feedline.compat.v1._ops.control import identity
from feedline.compat.v1._ops.reductions import reduce_sum
from feedline.compat.v1._shapes import (
    merged,
)
from feedline.compat.v1._sparse import SparseTensor
from feedline.compat.v1._structure import leaves, map_leaves, with_leaves
from feedline.compat.v1._subgraph import Subgraph, enclosing, with_tensors
from feedline.compat.v1._tensor import (
    Tensor,
    convert_to_tensor,
    stacked,
)
from feedline.errors import InvalidArgumentError

Branch = Callable[[], Any]
Captured = Mapping[Tensor, Array]


def cond(
    pred: Any,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Branch | None = None,
    fn2: Branch | None = None,
) -> Any:
    """Both functions are called now. Only what the chosen one built is run."""
    functions = either(true_fn=true_fn, fn1=fn1), either(false_fn=false_fn, fn2=fn2)
    if not all(map(callable, functions)):
        raise TypeError("true_fn and false_fn must be functions")
    condition = convert_to_tensor(pred, _dtypes.bool)
    if condition.shape.num_elements() not in (None, 1):
        raise ValueError(f"pred must be a scalar, but has the shape {condition.shape}")
    true, false = (
        Subgraph(fn if strict else functools.partial(_unwrapped, fn)) for fn in functions
    )
    _require_alike(true.results, false.results, "true_fn and false_fn")

    def run(session: Runner, captured: Captured, holds: Array) -> list[Array]:
        return (true if _truth(holds) else false).run(session, captured)

    outputs = [
        (a.dtype, a.shape.most_specific_compatible_shape(b.shape))
        for a, b in zip(true.outputs, false.outputs, strict=True)
    ]
    return with_tensors(true.results, enclosing("cond", run, [true, false], [condition], outputs))


def _unwrapped(fn: Branch) -> Any:
    return _only_item(fn())


def _only_item(result: Any) -> Any:
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def _truth(holds: Array) -> bool:
    if holds.size != 1:
        raise InvalidArgumentError(f"a condition must be a scalar, but has the shape {holds.shape}")
    return bool(holds.item())


def _require_alike(first: Any, second: Any, whose: str) -> None:
    """Lists and tuples count as the same."""

    def outline(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: outline(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(outline, value))
        return f"sparse {value.dtype!r}" if isinstance(value, SparseTensor) else value.dtype

    if outline(first) != outline(second):
        raise ValueError(f"{whose} must agree, but give {outline(first)} and {outline(second)}")


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = None,
) -> Any:
    """Runs the first branch whose condition holds. With `exclusive`, only one may hold."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, dict) else pred_fn_pairs)
    conditions = [convert_to_tensor(condition, _dtypes.bool) for condition, _ in pairs]
    checks = []
    if exclusive or default is None:
        count = reduce_sum(to_int32(stacked(conditions, 0)))
        if exclusive:
            checks.append(Assert(count <= 1, ["several conditions of a case hold:", conditions]))
        if default is None:
            checks.append(
                Assert(count >= 1, ["no condition of a case holds, and it has no default"])
            )
    rest = pairs.pop()[1] if default is None else default
    for condition, fn in reversed(pairs):
        rest = functools.partial(cond, condition, fn, rest, strict)
    with control_dependencies(checks):
        return rest() if pairs else map_leaves(identity, _unwrapped(rest))


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    start = map_leaves(convert_to_tensor, loop_vars)
    tensors = leaves(start)
    shapes = [t.shape for t in tensors] if shape_invariants is None else leaves(shape_invariants)
    state = [(tensor.dtype, shape) for tensor, shape in zip(tensors, shapes, strict=True)]
    test = Subgraph(lambda *values: cond(*with_leaves(start, values)), state)
    step = Subgraph(lambda *values: body(*with_leaves(start, values)), state)
    _require_alike(tensors, step.outputs, "loop_vars and body")
    for shape, result in zip(shapes, step.outputs, strict=True):
        if shape.most_specific_compatible_shape(result.shape) != shape:
            raise ValueError(
                f"body turns the shape {shape} into {result.shape}; give shape_invariants"
            )

    def run(session: Runner, captured: Captured, *values: Array) -> Sequence[Array]:
        while _truth(*test.run(session, captured, *values)):
            values = tuple(step.run(session, captured, *values))
        return values

    return _only_item(
        with_leaves(start, enclosing("while_loop", run, [test, step], tensors, state))
    )


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    """`fn` of each row, stacked. `dtype` is that of its results, if they are unlike `elems`."""
    columns = map_leaves(convert_to_tensor, elems)
    tensors = leaves(columns)
    count = merged(tensor.shape.with_rank_at_least(1)[:1] for tensor in tensors).with_rank(1)
    rows = [(tensor.dtype, tensor.shape[1:]) for tensor in tensors]
    step = Subgraph(lambda *values: fn(with_leaves(columns, values)), rows)
    wanted = [t.dtype for t in tensors] if dtype is None else list(map(as_dtype, leaves(dtype)))
    if (found := [tensor.dtype for tensor in step.outputs]) != wanted:
        raise InvalidArgumentError(f"fn gives {found}, and not {wanted}; say so with dtype")

    def run(session: Runner, captured: Captured, *arrays: Array) -> list[Array]:
        if len(lengths := set(map(len, arrays))) > 1:
            raise InvalidArgumentError(f"the tensors of elems differ in length: {sorted(lengths)}")
        results = [step.run(session, captured, *row) for row in zip(*arrays, strict=True)]
        return [_stacked_rows([one[i] for one in results], t) for i, t in enumerate(step.outputs)]

    outputs = [(tensor.dtype, count + tensor.shape) for tensor in step.outputs]
    return with_tensors(step.results, enclosing("map_fn", run, [step], tensors, outputs))


def _stacked_rows(rows: list[Array], row: Tensor) -> Array:
    if len(shapes := {one.shape for one in rows}) > 1:
        raise InvalidArgumentError(f"the results of map_fn differ in shape: {sorted(shapes)}")
    if rows:
        return np.stack(rows)
    return np.empty([0, *(size.value or 0 for size in row.shape.dims or ())], row.dtype._numpy)
