"""What all ops share."""

import abc
from typing import Any

import numpy as np

from feedline import _native
from feedline._base import arguments as check


class Op(abc.ABC):
    """Each op is a frozen dataclass of its arguments, which makes it comparable and picklable."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, list):
                vars(self)[name] = tuple(value)
            elif hasattr(value, "__array__") and getattr(value, "ndim", None) == 1:
                vars(self)[name] = tuple(np.asarray(value).tolist())
        self._to_native()  # so that a wrong argument is an error here

    @abc.abstractmethod
    def _to_native(self) -> _native.Op:
        """Checks the arguments, and makes the core's op."""

    @property
    def _is_random(self) -> bool:
        return self._to_native().is_random

    def __call__(self, value: Any, seed: int | None = None) -> Any:
        """Applies the op to one value. `seed` fixes the draws of a random op."""
        return self._to_native().apply(value, check.seed_or_random(seed))


def numeric_dtype(dtype: Any) -> str:
    name = check.dtype_name(dtype)
    if name == "string":
        raise ValueError("dtype must be a bool, integer or float type, not 'string'")
    return name


def shape_with_unknown(shape: Any) -> tuple[int, ...]:
    dims = check.dimensions("shape", shape, least=-1)
    if dims.count(-1) > 1:
        raise ValueError(f"shape may hold only one -1, got {dims}")
    return dims
