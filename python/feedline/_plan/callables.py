"""Users' functions, and the steps that call them on the threads or in worker processes."""

import abc
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from feedline import _native
from feedline._plan.builder import Builder
from feedline.ops._followers import Fields

Function = Callable[..., Any]


def name_of(function: Function) -> str:
    """What people call an op or a callable."""
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def call_with_generator(function: Function, value: Any, seed: int) -> Any:
    return function(value, np.random.Generator(np.random.PCG64(seed)))


def is_kept(predicate: Function, element: Any) -> bool:
    return bool(predicate(element))


def children_of(function: Callable[[Any], Any], element: Any) -> Iterable[Any]:
    """A list or a tuple if the children exist already, and otherwise an iterator."""
    children = function(element)
    if isinstance(children, dict | bytes | str):
        raise TypeError(
            "flat_map's function must give an iterable of elements, "
            f"not a {type(children).__name__}"
        )
    return children if type(children) in (list, tuple) else iter(children)  # type: ignore[no-any-return]


class Call(NamedTuple):
    """Functions that are called in turn, each on what the one before gave."""

    functions: Sequence[Function]
    meters: Sequence[_native.Meter]  # one for each, which are the latest that were added
    salt: int  # sets their global seeds apart


class Caller(abc.ABC):
    """Where the user's code runs. It makes the steps and stages that call it."""

    reads_data_sets: ClassVar[bool]  # by steps, where otherwise the source does

    @abc.abstractmethod
    def map(self, builder: Builder, call: Call, fields: Fields, draws: bool) -> _native.Step:
        """With `draws`, the function also gets the element's generator."""

    @abc.abstractmethod
    def filter(
        self, builder: Builder, call: Call, setup: _native.StageSetup, elements: _native.Stage
    ) -> _native.Stage: ...

    @abc.abstractmethod
    def flat_map(
        self, builder: Builder, call: Call, setup: _native.StageSetup, elements: _native.Stage
    ) -> _native.Stage: ...


class OnThreads(Caller):
    reads_data_sets = False

    def map(self, builder: Builder, call: Call, fields: Fields, draws: bool) -> _native.Step:
        op = self._op(builder, call, call_with_generator if draws else None, draws)
        return builder.described(_native.map_step(op, fields.to_native()), call.meters, None)

    def filter(
        self, builder: Builder, call: Call, setup: _native.StageSetup, elements: _native.Stage
    ) -> _native.Stage:
        return _native.filter_stage(setup, elements, self._op(builder, call, is_kept, False))

    def flat_map(
        self, builder: Builder, call: Call, setup: _native.StageSetup, elements: _native.Stage
    ) -> _native.Stage:
        expand = builder.keep(functools.partial(children_of, *call.functions))
        return _native.flat_map_stage(setup, elements, _native.Expand(expand))

    @staticmethod
    def _op(builder: Builder, call: Call, through: Function | None, draws: bool) -> _native.Op:
        # The core refers to a function weakly, which a partial allows and not every callable does.
        kept = [
            builder.keep(functools.partial(through, one) if through else functools.partial(one))
            for one in call.functions
        ]
        return _native.python_op(list(zip(kept, call.meters, strict=True)), draws)


class InProcesses(Caller):
    reads_data_sets = True

    def __init__(self, teach: Callable[[_native.TaskUse, Call], _native.RemoteTask]) -> None:
        self._teach = teach

    def map(self, builder: Builder, call: Call, fields: Fields, draws: bool) -> _native.Step:
        use = _native.TaskUse.random_map if draws else _native.TaskUse.map
        return self._step(builder, call, use, fields.keys + fields.masks)

    def filter(
        self, builder: Builder, call: Call, setup: _native.StageSetup, elements: _native.Stage
    ) -> _native.Stage:
        judged = builder.with_steps(elements, [self._step(builder, call, _native.TaskUse.filter)])
        return _native.filter_stage(setup, judged, None)

    def flat_map(
        self, builder: Builder, call: Call, setup: _native.StageSetup, elements: _native.Stage
    ) -> _native.Stage:
        use = _native.TaskUse.flat_map
        begun = builder.with_steps(elements, [self._step(builder, call, use)])
        expand = _native.process_expand(self._teach(use, call), setup.meter)
        return _native.flat_map_stage(setup, begun, expand)

    def _step(
        self, builder: Builder, call: Call, use: _native.TaskUse, keys: Sequence[str] = ("",)
    ) -> _native.Step:
        own = slice(-len(call.meters), None)
        builder.labels[own] = [label._replace(in_processes=True) for label in builder.labels[own]]
        step = _native.process_step(self._teach(use, call), use, keys)
        return builder.described(step, call.meters, None)
