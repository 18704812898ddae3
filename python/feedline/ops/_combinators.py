"""Ops that are made of other ops. Where they expect an op, a list of ops also serves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from feedline import _native
from feedline._base import arguments
from feedline.ops import _image_arguments as check
from feedline.ops._base import ImageOp, Op

Ops = Op | Sequence["Ops"]

_MOST_VIEWS = 4096


def _flattened(owner: str, ops: Any) -> tuple[Op, ...]:
    if isinstance(ops, list | tuple):
        return tuple(op for item in ops for op in _flattened(owner, item))
    if isinstance(ops, type) and issubclass(ops, Op):
        raise TypeError(f"{owner} needs an op, not its class: write {ops.__name__}(...)")
    if not isinstance(ops, Op):
        raise TypeError(f"{owner} takes ops of feedline.ops, or lists of them, got {ops!r}")
    return (ops,)


def _chain(ops: Sequence[Op]) -> _native.Op:
    return _native.chain([op._to_native() for op in ops])


@dataclass(frozen=True, init=False)
class RandomApply(ImageOp):
    """Applies all the ops in turn with the given probability, and else none of them.

    Args:
        *ops: The ops, which are applied together or not at all.
        probability: From 0 to 1.

    Examples:
        >>> ops.RandomApply(ops.Resize(8), probability=0)(np.zeros((32, 48, 3), np.uint8)).shape
        (32, 48, 3)
    """

    ops: tuple[Op, ...]
    probability: float

    def __init__(self, *ops: Ops, probability: float = 0.5) -> None:
        vars(self).update(ops=_flattened("RandomApply", ops), probability=probability)
        self.__post_init__()

    def _to_native(self) -> _native.Op:
        if not self.ops:
            raise TypeError("RandomApply needs at least one op")
        return _native.random_apply(
            _chain(self.ops), check.number("probability", self.probability, 0, 1)
        )


@dataclass(frozen=True, init=False)
class RandomChoice(ImageOp):
    """Applies one of its arguments.

    Args:
        *ops: Each is an op or a list of them. An empty list is the choice to do nothing.
        weights: One for each. By default the chances are equal.

    Examples:
        >>> choice = ops.RandomChoice(ops.Resize(8), [], weights=[1, 0])
        >>> choice(np.zeros((32, 48, 3), np.uint8)).shape
        (8, 12, 3)
    """

    ops: tuple[tuple[Op, ...], ...]
    weights: Sequence[float] | None

    def __init__(self, *ops: Ops, weights: Sequence[float] | None = None) -> None:
        vars(self).update(ops=[_flattened("RandomChoice", one) for one in ops], weights=weights)
        self.__post_init__()

    def _to_native(self) -> _native.Op:
        # A single list would be one choice, made every time; torchvision's users mean the other.
        if len(self.ops) < 2 and (not self.ops or len(self.ops[0]) != 1):
            raise TypeError("RandomChoice needs each choice as an argument: RandomChoice(*ops)")
        given = [1] * len(self.ops) if self.weights is None else self.weights
        weights = check.numbers("weights", given, 0)
        if len(weights) != len(self.ops):
            raise ValueError(f"there are {len(self.ops)} choices, but {len(weights)} weights")
        if not 0 < sum(weights) < math.inf:
            raise ValueError(f"weights must have a finite sum above 0, got {self.weights!r}")
        return _native.random_choice([_chain(ops) for ops in self.ops], weights)


@dataclass(frozen=True, init=False)
class Views(ImageOp):
    """Makes a dict of views of one image, each by its own ops and with draws of its own.

    Args:
        views: The ops for each name.
        counts: For some of the names, how many such views to stack along a new first axis.

    Examples:
        >>> views = ops.Views({"small": [ops.RandomResizedCrop(8)]}, counts={"small": 4})
        >>> views(np.zeros((32, 48, 3), np.uint8))["small"].shape
        (4, 8, 8, 3)
    """

    views: tuple[tuple[str, tuple[Op, ...]], ...]
    counts: tuple[tuple[str, int], ...]

    def __init__(self, views: Mapping[str, Ops], counts: Mapping[str, int] | None = None) -> None:
        if not isinstance(views, Mapping) or not isinstance(counts or {}, Mapping):
            raise TypeError("Views takes a dict of ops by name, and a dict of counts by name")
        named = [(name, _flattened(f"the view {name!r}", ops)) for name, ops in views.items()]
        vars(self).update(views=named, counts=list((counts or {}).items()))
        self.__post_init__()

    def _to_native(self) -> _native.Op:
        names = [name for name, _ in self.views]
        if not names or not all(isinstance(name, str) and name for name in names):
            raise ValueError(f"Views needs at least one view, each named by a string, got {names}")
        counts = {
            arguments.choice("each name in counts", name, names): arguments.integer(
                f"the count of {name!r}", count, 1, _MOST_VIEWS
            )
            for name, count in self.counts
        }
        return _native.views([(name, _chain(ops), counts.get(name)) for name, ops in self.views])
