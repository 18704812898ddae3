"""Ops that make features of a table's cells. Each works item by item, on any shape."""

import functools
import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline.errors import InvalidArgumentError
from feedline.ops._base import Op
from feedline.ops._image_arguments import number

_INT64 = -(2**63), 2**63 - 1


@dataclass(frozen=True)
class Hash(Op):
    """int64: scikit-learn's `murmurhash3_32(text, seed, positive=True) % buckets`.

    An integer counts as its decimal text.

    Args:
        buckets: How many values there are.
        seed: Another one gives an independent hash.

    Examples:
        >>> ops.Hash(1000)(["cat", "dog"])
        array([759, 203])
    """

    buckets: int
    seed: int = 0

    def _to_native(self) -> _native.Op:
        buckets = check.integer("buckets", self.buckets, 1)
        return _native.hash_op(buckets, check.integer("seed", self.seed, 0, 2**32 - 1))


@dataclass(frozen=True, repr=False)
class Lookup(Op):
    """int64: the place in a list, or the value in a dict. An integer counts as its decimal text.

    Make the op once: its table is then shared by all threads, lanes and passes.

    Args:
        vocabulary: A list of words, or a dict from words to integers.
        default: For what the vocabulary lacks. Without it, that is an error.

    Examples:
        >>> ops.Lookup(["cat", "dog"], default=-1)(["dog", "eel"])
        array([ 1, -1])
    """

    vocabulary: Sequence[str | bytes | int] | Mapping[Any, int]
    default: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.vocabulary, str | bytes | set | frozenset):
            raise TypeError("vocabulary must be a list or a dict, whose order does not change")
        given: Any = self.vocabulary
        if hasattr(given, "iloc") and (given.ndim > 1 or _may_be_a_mapping(given)):
            raise TypeError("say which are the words: pass .to_dict(), .index or .tolist()")
        vars(self)["vocabulary"] = dict(given) if isinstance(given, Mapping) else tuple(given)
        super().__post_init__()

    @functools.cached_property
    def _table(self) -> _native.Vocabulary:
        values = None
        if isinstance(self.vocabulary, Mapping):
            values = list(self.vocabulary.values())
            for example in {type(one): one for one in values}.values():
                check.integer("each value of vocabulary", example, *_INT64)
        try:
            return _native.Vocabulary(tuple(self.vocabulary), values)
        except InvalidArgumentError as error:
            raise ValueError(error.args[0]) from None

    def _to_native(self) -> _native.Op:
        return _native.lookup(self._table, check.optional_integer("default", self.default, *_INT64))

    def _work(self) -> Hashable:
        return "Lookup", id(self._table), self.default

    def __repr__(self) -> str:
        return f"Lookup(<{len(self.vocabulary)} entries>, default={self.default})"

    def __reduce__(self) -> Any:
        return Lookup, (self.vocabulary, self.default)


def _may_be_a_mapping(series: Any) -> bool:
    return series.dtype.kind in "iuf" and list(series.index) != list(range(len(series)))


@dataclass(frozen=True)
class Clip(Op):
    """As NumPy's `clip`. None leaves a side open, and NaN stays.

    Args:
        low: The least value.
        high: The greatest.

    Examples:
        >>> ops.Clip(0)([-2, 3])
        array([0, 3])
    """

    low: float | None = None
    high: float | None = None

    def _to_native(self) -> _native.Op:
        low, high = _bound("low", self.low, -math.inf), _bound("high", self.high, math.inf)
        if not low <= high:
            raise ValueError(f"low must not be above high, got {self.low} and {self.high}")
        given = (one for one in (self.low, self.high) if one is not None)
        return _native.clip(low, high, not all(isinstance(one, numbers.Integral) for one in given))


@dataclass(frozen=True)
class Log1p(Op):
    """As NumPy's `log1p`. It gives float32, or float64 for float64.

    Examples:
        >>> ops.Log1p()([0, 1])
        array([0.       , 0.6931472], dtype=float32)
    """

    def _to_native(self) -> _native.Op:
        return _native.log1p()


def _bound(name: str, value: Any, open_end: float) -> float:
    if isinstance(value, numbers.Integral):
        return check.integer(name, value, _INT64[0], 2**64 - 1)
    return open_end if value in (None, open_end) else number(name, value)
