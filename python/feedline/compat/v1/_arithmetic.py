"""The NumPy functions behind elementwise operations, with TensorFlow's rules for their dtypes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, DType

# Which dtypes an operation takes, as NumPy's kinds.
FLOATS, SIGNED, NUMBERS, BOOLS, ANY = "f", "fi", "fiu", "b", "fiubO"


def require_kind(name: str, dtype: DType, kinds: str) -> None:
    if dtype._numpy.kind not in kinds:
        raise TypeError(f"{name} does not take {dtype!r}; use tf.cast")


class Rule(NamedTuple):
    name: str
    fn: Callable[..., Any]
    kinds: str = NUMBERS
    result: Callable[[DType], DType] = lambda dtype: dtype

    def compute(self, *arrays: Array) -> Any:
        with np.errstate(all="ignore"):  # TensorFlow gives infinities and NaNs without a word.
            return self.fn(*arrays)


def predicate(name: str, fn: Callable[..., Any], kinds: str = NUMBERS) -> Rule:
    return Rule(name, fn, kinds, lambda dtype: _dtypes.bool)


def division(name: str, fn: Callable[[Array, Array], Any]) -> Rule:
    def divide(x: Array, y: Array) -> Any:
        if y.dtype.kind != "f" and x.size and not y.all():
            raise ValueError("integer division by zero")
        return fn(x, y)

    return Rule(name, divide)


def _quotient_dtype(dtype: DType) -> DType:
    return dtype if dtype.is_floating else _dtypes.float32 if dtype.size <= 2 else _dtypes.float64


def _floor_divide(x: Array, y: Array) -> Any:
    """For floats NumPy goes by the remainder, and TensorFlow by the rounded quotient."""
    return np.floor(x / y) if x.dtype.kind == "f" else x // y


# Those that are also operators.
ADD = Rule("add", np.add, NUMBERS + "O")
SUBTRACT = Rule("subtract", np.subtract)
MULTIPLY = Rule("multiply", np.multiply)
DIVIDE = Rule("divide", np.true_divide, NUMBERS, _quotient_dtype)
FLOOR_DIVIDE = division("floordiv", _floor_divide)
MOD = division("mod", np.mod)
POW = Rule("pow", np.power)
LESS = predicate("less", np.less)
LESS_EQUAL = predicate("less_equal", np.less_equal)
AND = Rule("logical_and", np.logical_and, BOOLS)
OR = Rule("logical_or", np.logical_or, BOOLS)
XOR = Rule("logical_xor", np.logical_xor, BOOLS)
NOT = Rule("logical_not", np.logical_not, BOOLS)
NEGATIVE = Rule("negative", np.negative)
ABS = Rule("abs", np.abs)
