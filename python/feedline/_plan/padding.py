"""The arguments that say how to pad."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check

PadValue = float | Mapping[str, float]


def checked_pad_value(value: Any) -> PadValue:
    if isinstance(value, Mapping):
        return {check.key_path("each key of pad_value", key): _number(value[key]) for key in value}
    return _number(value)


def _number(value: Any) -> float:
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"pad_value must be a number, or a dict of them by key; got {value!r}")
    return int(value) if isinstance(value, numbers.Integral | np.bool_) else float(value)


def checked_dynamic_pad(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(
            f"dynamic_pad must be True or False, got {value!r}. Choose what it pads with by "
            "pad_value, and where by pad_side; to pad to a fixed length, use ops.PadOrTrim"
        )
    return bool(value)


def checked_pad_side(value: Any) -> str:
    return check.choice("pad_side", value, _native.PadSide.__members__)


def native_pad_values(value: PadValue) -> _native.PadValues:
    if isinstance(value, Mapping):
        return _native.PadValues(None, dict(value))
    return _native.PadValues(value or None, {})
