"""Runs tensors, and owns the queues, readers and generators behind them."""

import contextlib
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from feedline.compat.v1._dtypes import Array, to_array
from feedline.compat.v1._graph import Graph, defaults, get_default_graph
from feedline.compat.v1._plan import Plan, Values
from feedline.compat.v1._sparse import SparseTensor, SparseTensorValue
from feedline.compat.v1._structure import map_leaves
from feedline.compat.v1._tensor import Operation, Tensor

T = TypeVar("T")

_MOST_PLANS = 256  # A program may build new tensors for every run.


class GPUOptions(types.SimpleNamespace):
    """Takes any settings. None has an effect."""


class ConfigProto(types.SimpleNamespace):
    """Takes any settings. None has an effect."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{"gpu_options": GPUOptions(), **settings})


class Session:
    """Holds the state of a graph's queues and readers. Several threads may run it at once.

    `target` and `config` are accepted and ignored.
    """

    def __init__(self, target: str = "", graph: Graph | None = None, config: object = None) -> None:
        self.graph = graph or get_default_graph()
        self._closed = False
        self._lock = threading.Lock()  # guards making resources
        self._resources: dict[Callable[..., Any], Any] = {}
        self._plans: dict[tuple[Any, ...], Plan] = {}
        self._constants: Values = {}
        self._runs: dict[Any, Any] = {}  # for each queue runner that has made threads here
        self._defaults = contextlib.ExitStack()

    def run(self, fetches: Any, feed_dict: Mapping[Tensor, Any] | None = None) -> Any:
        """The values of `fetches`: tensors and operations, alone or in lists, tuples and dicts."""
        if self._closed:
            raise RuntimeError("the session is closed")
        feeds = {tensor: _fed_value(tensor, value) for tensor, value in (feed_dict or {}).items()}
        targets: list[Tensor | Operation] = []
        map_fetches(targets.append, fetches)
        values = self._plan(tuple(targets), frozenset(feeds)).run(self, feeds)
        return map_fetches(lambda t: for_user(values[t]) if type(t) is Tensor else None, fetches)

    @contextlib.contextmanager
    def as_default(self) -> Iterator["Session"]:
        defaults.sessions.append(self)
        try:
            yield self
        finally:
            defaults.sessions.remove(self)

    def close(self) -> None:
        """Closes the session's queues, which ends its runners."""
        with self._lock:
            self._closed = True
            for resource in self._resources.values():
                if hasattr(resource, "is_closed"):
                    resource.close(cancel_pending_enqueues=True)

    def __enter__(self) -> "Session":
        self._defaults.enter_context(self.graph.as_default())
        self._defaults.enter_context(self.as_default())
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._defaults.close()
        self.close()

    def _resource(self, make: Callable[[], T]) -> T:
        """This session's own instance of what `make` returns."""
        if make not in self._resources:
            with self._lock:
                if make not in self._resources:
                    self._resources[make] = make()
        return cast(T, self._resources[make])

    def _plan(self, targets: tuple[Tensor | Operation, ...], fed: frozenset[Tensor]) -> Plan:
        plan = self._plans.get((targets, fed))
        if plan is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans, self._constants = {}, {}
            plan = self._plans[targets, fed] = Plan(targets, fed, self._constants)
        return plan


class InteractiveSession(Session):
    """A session that is the default from the start."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: object = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._defaults.enter_context(graph.as_default())
        self._defaults.enter_context(self.as_default())

    def close(self) -> None:
        self._defaults.close()
        super().close()


def for_user(array: Array) -> Any:
    """A scalar, or an array that shares nothing with a constant."""
    return array[()] if array.ndim == 0 else np.require(array, requirements=["C", "W"])


def map_fetches(fn: Callable[[Any], Any], fetches: Any) -> Any:
    def map_one(fetch: Any) -> Any:
        if isinstance(fetch, Tensor | Operation):
            return fn(fetch)
        if isinstance(fetch, SparseTensor):
            return SparseTensorValue(*map(fn, fetch._parts))
        raise TypeError(f"a fetch must be a tensor or an operation, not {type(fetch).__name__}")

    return map_leaves(map_one, fetches)


def _fed_value(tensor: object, value: Any) -> Array:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"a key of feed_dict must be a tensor, not {type(tensor).__name__}")
    array = to_array(value, tensor.dtype)
    if not tensor.shape.is_compatible_with(array.shape):
        raise ValueError(f"cannot feed a value of shape {array.shape} to {tensor!r}")
    return array
