"""What all ops share."""

import abc
import enum
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from feedline import _native
from feedline._base import arguments as check


class Scope(enum.Enum):
    """What an op is applied to after a batch."""

    WHOLE = enum.auto()
    ROW = enum.auto()  # each with draws of its own
    ROWS_ALIKE = enum.auto()  # each with the same draws, which choose a size


class Op(abc.ABC):
    """The base of all ops. Each is a frozen dataclass of its arguments, to compare and pickle.

    Examples:
        >>> ops.Cast("float32")([1, 2])  # at once
        array([1., 2.], dtype=float32)
        >>> list(fl.from_rows([[1, 2]]).map(ops.Cast("float32")))  # or on a feed's threads
        [array([1., 2.], dtype=float32)]
    """

    _scope: ClassVar[Scope] = Scope.WHOLE
    _moves_pixels_unseen: ClassVar[bool] = False  # so that no annotation can follow
    _decodes_media: ClassVar[bool] = False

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

    def _to_native_in(self, folder: str | None) -> _native.Op:
        """In a stream whose relative paths start from `folder`."""
        return self._to_native()

    def _check_after(self, earlier: Iterator[Any]) -> None:  # noqa: B027
        """Refuses to follow the ops and callables that make its input, which come latest first."""

    def _work(self) -> Any:
        """Pickles the same for ops that do the same."""
        return self

    @property
    def _is_random(self) -> bool:
        return self._to_native().is_random

    @property
    def _takes_images(self) -> bool:
        return self._scope is not Scope.WHOLE

    def __call__(self, value: Any, seed: int | None = None) -> Any:
        """Applies the op to one value. `seed` fixes the draws of a random op."""
        return self._to_native().apply(value, self._seed(seed), self._takes_images)

    def _seed(self, given: int | None) -> int:
        """Only an op that needs one draws one, since that counts as a draw inside a callable."""
        return check.seed_or_random(0 if given is None and not self._is_random else given)


class ImageOp(Op):
    """Takes one image or clip."""

    _scope = Scope.ROW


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
