"""Assertions and `Print`, which look at values as a graph runs."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._arithmetic import (
    FLOATS,
    require_kind,
)
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._graph import Runner
from feedline.compat.v1._ops import elementwise as maths
from feedline.compat.v1._ops.shaping import rank as rank_of
from feedline.compat.v1._tensor import (
    Kind,
    Operation,
    Tensor,
    apply,
    convert_to_tensor,
)
from feedline.errors import InvalidArgumentError


class Comparison(Protocol):
    def __call__(
        self,
        x: Any,
        y: Any,
        data: Any = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation: ...


class SignCheck(Protocol):
    def __call__(
        self,
        x: Any,
        data: Any = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation: ...


def _shown(arrays: Iterable[Array], most: int | None) -> list[str]:
    """Each array as its first items, by default 3. A negative number shows all."""

    def show(array: Array) -> str:
        count = 3 if most is None else array.size if most < 0 else most
        items = [
            item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)
            for item in array.ravel()[:count]
        ]
        return f"[{' '.join(items)}{'...' if array.size > count else ''}]"

    return list(map(show, arrays))


def Assert(
    condition: Any, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> Operation:
    def check(holds: Array, *arrays: Array) -> None:
        if holds.ndim:
            raise ValueError(f"the condition must be a scalar, but has the shape {holds.shape}")
        if not holds:
            raise InvalidArgumentError(f"assertion failed: {' '.join(_shown(arrays, summarize))}")

    inputs = [convert_to_tensor(condition, _dtypes.bool), *map(convert_to_tensor, data)]
    return Operation(name or "Assert", check, inputs)


def _assert_all(
    holds: Tensor, data: list[Any], summarize: int | None, message: str | None
) -> Operation:
    """Fails at once if the answer is known already."""
    data = [message, *data] if message else data
    if holds._constant is not None and not holds._constant.all():
        known = [convert_to_tensor(item)._constant for item in data]
        shown = _shown((array for array in known if array is not None), summarize)
        raise InvalidArgumentError(f"assertion failed: {' '.join(shown)}")
    return Assert(apply("all", np.all, [holds], _dtypes.bool, []), data, summarize)


def _comparison(compare: maths.Binary, sign: str) -> Comparison:
    def check(
        x: Any,
        y: Any,
        data: Any = None,
        summarize: int | None = None,
        message: str | None = None,
        name: str | None = None,
    ) -> Operation:
        shown = [f"x {sign} y does not hold. x:", x, "y:", y] if data is None else list(data)
        return _assert_all(compare(x, y), shown, summarize, message)

    return check


def _sign_check(comparison: Comparison) -> SignCheck:
    return lambda x, data=None, summarize=None, message=None, name=None: comparison(
        x, 0, data, summarize, message
    )


assert_equal = _comparison(maths.equal, "==")
assert_none_equal = _comparison(maths.not_equal, "!=")
assert_less = _comparison(maths.less, "<")
assert_less_equal = _comparison(maths.less_equal, "<=")
assert_greater = _comparison(maths.greater, ">")
assert_greater_equal = _comparison(maths.greater_equal, ">=")
assert_positive = _sign_check(assert_greater)
assert_negative = _sign_check(assert_less)
assert_non_negative = _sign_check(assert_greater_equal)
assert_non_positive = _sign_check(assert_less_equal)


def assert_rank(
    x: Any,
    rank: int,
    data: Any = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    tensor = convert_to_tensor(x)
    tensor.shape.assert_has_rank(rank)
    shown = [f"x must have {rank} axes, but has", rank_of(tensor)] if data is None else data
    return assert_equal(rank_of(tensor), rank, shown, summarize, message)


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    def check(array: Array) -> Array:
        if not np.isfinite(array).all():
            raise InvalidArgumentError(f"{message}: the tensor has NaN or infinite values")
        return array

    values = convert_to_tensor(tensor)
    require_kind("check_numerics", values.dtype, FLOATS)
    return apply("check_numerics", check, [values], values.dtype, values.shape)


def Print(
    input_: Any,
    data: Sequence[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Passes `input_` on, and writes `data` to standard error the first `first_n` times."""

    def new_counter() -> Iterator[int]:
        return itertools.count()

    def show(session: Runner, array: Array, *arrays: Array) -> Array:
        if first_n is None or first_n < 0 or next(session._resource(new_counter)) < first_n:
            print((message or "") + "".join(_shown(arrays, summarize)), file=sys.stderr)
        return array

    inputs = [convert_to_tensor(value) for value in (input_, *data)]
    return apply("Print", show, inputs, inputs[0].dtype, inputs[0].shape, Kind.STATEFUL)
