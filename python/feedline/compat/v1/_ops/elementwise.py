"""Arithmetic, comparisons and logic, item by item."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from feedline.compat.v1 import _arithmetic
from feedline.compat.v1._arithmetic import (
    ANY,
    FLOATS,
    SIGNED,
    Rule,
    division,
    predicate,
)
from feedline.compat.v1._dtypes import Array
from feedline.compat.v1._shapes import (
    merged,
)
from feedline.compat.v1._tensor import (
    Tensor,
    apply,
    convert_to_tensor,
    elementwise,
    of_one_dtype,
)


class Unary(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def _unary(rule: Rule) -> Unary:
    return lambda x, name=None: elementwise(rule, x)


def _binary(rule: Rule) -> Binary:
    return lambda x, y, name=None: elementwise(rule, x, y)


def _of_floats(name: str, fn: Callable[[Array], Any]) -> Unary:
    return _unary(Rule(name, fn, FLOATS))


def _divide_as_python_2(x: Array, y: Array) -> Any:
    return x / y if x.dtype.kind == "f" else x // y


def _divide_towards_zero(x: Array, y: Array) -> Any:
    return np.trunc(x / y) if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


add = _binary(_arithmetic.ADD)
subtract = _binary(_arithmetic.SUBTRACT)
multiply = _binary(_arithmetic.MULTIPLY)
divide = truediv = _binary(_arithmetic.DIVIDE)
floordiv = floor_div = _binary(_arithmetic.FLOOR_DIVIDE)
mod = floormod = _binary(_arithmetic.MOD)
pow = _binary(_arithmetic.POW)
div = _binary(division("div", _divide_as_python_2))
realdiv = _binary(Rule("realdiv", np.true_divide, FLOATS))
truncatediv = _binary(division("truncatediv", _divide_towards_zero))
truncatemod = _binary(division("truncatemod", np.fmod))
div_no_nan = _binary(Rule("div_no_nan", lambda x, y: np.where(y == 0, 0, x / y), FLOATS))
maximum = _binary(Rule("maximum", np.maximum))
minimum = _binary(Rule("minimum", np.minimum))
squared_difference = _binary(Rule("squared_difference", lambda x, y: np.square(x - y), SIGNED))

equal = _binary(predicate("equal", np.equal, ANY))
not_equal = _binary(predicate("not_equal", np.not_equal, ANY))
less = _binary(_arithmetic.LESS)
less_equal = _binary(_arithmetic.LESS_EQUAL)
greater = _binary(predicate("greater", np.greater))
greater_equal = _binary(predicate("greater_equal", np.greater_equal))
logical_and = _binary(_arithmetic.AND)
logical_or = _binary(_arithmetic.OR)
logical_xor = _binary(_arithmetic.XOR)
logical_not = _unary(_arithmetic.NOT)
is_nan = _unary(predicate("is_nan", np.isnan, FLOATS))
is_inf = _unary(predicate("is_inf", np.isinf, FLOATS))
is_finite = _unary(predicate("is_finite", np.isfinite, FLOATS))

abs = _unary(_arithmetic.ABS)
negative = _unary(_arithmetic.NEGATIVE)
sign = _unary(Rule("sign", np.sign, SIGNED))
square = _unary(Rule("square", np.square))
round = _unary(Rule("round", np.round))
rint = _of_floats("rint", np.rint)
floor = _of_floats("floor", np.floor)
ceil = _of_floats("ceil", np.ceil)
reciprocal = _of_floats("reciprocal", np.reciprocal)
sqrt = _of_floats("sqrt", np.sqrt)
rsqrt = _of_floats("rsqrt", lambda x: 1 / np.sqrt(x))
exp = _of_floats("exp", np.exp)
expm1 = _of_floats("expm1", np.expm1)
log = _of_floats("log", np.log)
log1p = _of_floats("log1p", np.log1p)
sigmoid = _of_floats("sigmoid", lambda x: 1 / (1 + np.exp(-x)))
sin = _of_floats("sin", np.sin)
cos = _of_floats("cos", np.cos)
tan = _of_floats("tan", np.tan)
asin = _of_floats("asin", np.arcsin)
acos = _of_floats("acos", np.arccos)
atan = _of_floats("atan", np.arctan)
sinh = _of_floats("sinh", np.sinh)
cosh = _of_floats("cosh", np.cosh)
tanh = _of_floats("tanh", np.tanh)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    return elementwise(Rule("atan2", np.arctan2, FLOATS), y, x)


def add_n(inputs: Sequence[Any], name: str | None = None) -> Tensor:
    if not inputs:
        raise ValueError("inputs is empty")
    tensors = of_one_dtype(inputs)
    shape = merged(tensor.shape for tensor in tensors)
    return apply("add_n", lambda *arrays: np.stack(arrays).sum(0), tensors, tensors[0].dtype, shape)


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Tensor:
    tensor = convert_to_tensor(x)
    factor = convert_to_tensor(scalar, tensor.dtype)
    factor.shape.assert_has_rank(0)
    return multiply(factor, tensor)


def clip_by_value(
    t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None
) -> Tensor:
    tensor = convert_to_tensor(t)
    clipped = maximum(minimum(tensor, clip_value_max), clip_value_min)
    clipped.set_shape(tensor.shape)
    return clipped
