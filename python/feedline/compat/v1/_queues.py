"""Queues as parts of a graph. Each session gets its own eager queue behind them."""

import functools
import operator
import threading
from collections.abc import Sequence
from typing import Any

import feedline as fl
from feedline.compat.v1 import _dtypes
from feedline.compat.v1._dtypes import Array, as_dtype
from feedline.compat.v1._graph import defaults, get_default_graph
from feedline.compat.v1._session import Session
from feedline.compat.v1._shapes import TensorShape, merged
from feedline.compat.v1._tensor import (
    Kind,
    Operation,
    Tensor,
    apply,
    as_indices,
    convert_to_tensor,
    known_sizes,
)


class _ThreadRole(threading.local):
    is_runner = False


this_thread = _ThreadRole()


class QueueBase:
    """What the three queues share. A list or a tuple always lists an element's components."""

    def __init__(
        self, make: functools.partial[Any], dtypes: Any, shapes: Any, names: Any, name: str
    ) -> None:
        self.name = defaults.scope + name
        self._capacity: int = make.args[0]
        self.dtypes = [as_dtype(dtype) for dtype in _as_list(dtypes)]
        self.names = None if names is None else _as_list(names)
        given = None if shapes is None else _as_shapes(shapes)
        self.shapes = given or [TensorShape(None)] * len(self.dtypes)
        self._make = functools.partial(
            make,
            dtypes=[dtype.name for dtype in self.dtypes],
            shapes=None if given is None else [shape.as_list() for shape in given],
        )
        self._make(names=self.names)  # A wrong argument fails now, and not in the first run.
        self._runners: list[object] = []

    def enqueue(self, vals: Any, name: str | None = None) -> Operation:
        return self._enqueue("enqueue", vals, self.shapes)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Operation:
        shapes = [TensorShape([None]).concatenate(shape) for shape in self.shapes]
        return self._enqueue("enqueue_many", vals, shapes)

    def dequeue(self, name: str | None = None) -> Any:
        return self._dequeue("dequeue", [], [])

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        count = _as_count(n)
        return self._dequeue("dequeue_many", [count], known_sizes(count) or [None])

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        return self._dequeue("dequeue_up_to", [_as_count(n)], [None])

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        def close(session: Session) -> None:
            self._in(session).close(cancel_pending_enqueues)

        return Operation("close", close, kind=Kind.STATEFUL)

    def size(self, name: str | None = None) -> Tensor:
        return apply("size", lambda s: self._in(s).size(), [], _dtypes.int32, [], Kind.STATEFUL)

    def is_closed(self, name: str | None = None) -> Tensor:
        return apply(
            "is_closed", lambda s: self._in(s).is_closed(), [], _dtypes.bool, [], Kind.STATEFUL
        )

    def _in(self, session: Session) -> Any:
        """The eager queue that `session` keeps for this one."""
        return session._resource(self._make)

    def _to_read(self, session: Session, count: int = 1) -> Any:
        """Like `_in`, but refuses to wait for runners that nobody has started."""
        queue = self._in(session)
        is_forgotten = self._runners and session._runs.keys().isdisjoint(self._runners)
        if is_forgotten and not (
            this_thread.is_runner or queue.is_closed() or queue.size() >= count
        ):
            raise fl.errors.FailedPreconditionError(
                "this read would wait for ever, because the runners that fill its queue have"
                " not been started: call tf.train.start_queue_runners(sess, coord) first"
            )
        return queue

    def _enqueue(self, method: str, vals: Any, shapes: Sequence[TensorShape]) -> Operation:
        tensors = list(map(convert_to_tensor, self._components(vals), self.dtypes))
        keys = self.names or range(len(tensors))
        for key, tensor, shape in zip(keys, tensors, shapes, strict=True):
            if not tensor.shape.is_compatible_with(shape):
                raise ValueError(f"vals[{key!r}] has the shape {tensor.shape}, and not {shape}")
        if method == "enqueue_many":
            merged(tensor.shape[:1] for tensor in tensors)

        def enqueue(session: Session, *arrays: Array) -> None:
            getattr(self._in(session), method)([array[()] for array in arrays])

        return Operation(method, enqueue, tensors, kind=Kind.STATEFUL)

    def _components(self, vals: Any) -> list[Any]:
        if self.names is not None:
            if not isinstance(vals, dict) or set(vals) != set(self.names):
                raise ValueError(f"vals must be a dict with the keys {self.names}")
            return [vals[name] for name in self.names]
        if isinstance(vals, dict):
            raise ValueError("vals is a dict, but the queue has no names")
        components = _as_list(vals)
        if len(components) != len(self.dtypes):
            raise ValueError(f"vals has {len(components)} components, and not {len(self.dtypes)}")
        return components

    def _dequeue(self, method: str, inputs: list[Tensor], leading: list[int | None]) -> Any:
        def dequeue(session: Session, *n: Array) -> Any:
            counts = [int(count) for count in n]
            if counts and counts[0] < 0:
                raise fl.errors.InvalidArgumentError(f"n must not be negative, but is {counts[0]}")
            element = getattr(self._to_read(session, *counts), method)(*counts)
            return element if len(self.dtypes) > 1 else [element]

        shapes = [TensorShape(leading).concatenate(shape) for shape in self.shapes]
        outputs = list(zip(self.dtypes, shapes, strict=True))
        tensors = Operation(method, dequeue, inputs, outputs, Kind.STATEFUL).outputs
        if self.names is not None:
            return dict(zip(self.names, tensors, strict=True))
        return tensors[0] if len(tensors) == 1 else list(tensors)


class FIFOQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            functools.partial(fl.FIFOQueue, capacity), dtypes, shapes, names, name or "fifo_queue"
        )


class PaddingFIFOQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        if shapes is None:
            raise ValueError("a PaddingFIFOQueue needs shapes")
        make = functools.partial(fl.PaddingFIFOQueue, capacity)
        super().__init__(make, dtypes, shapes, names, name or "padding_fifo_queue")


class RandomShuffleQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        seed = get_default_graph()._seed_for(seed)
        make = functools.partial(fl.RandomShuffleQueue, capacity, min_after_dequeue, seed=seed)
        super().__init__(make, dtypes, shapes, names, name or "random_shuffle_queue")


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def _as_shapes(shapes: Any) -> list[TensorShape]:
    """Takes a list of shapes, or one shape by itself."""
    is_one = isinstance(shapes, TensorShape) or all(isinstance(s, int | None) for s in shapes)
    return [TensorShape(shape) for shape in ([shapes] if is_one else shapes)]


def _as_count(n: Any) -> Tensor:
    if not isinstance(n, Tensor) and operator.index(n) < 0:
        raise ValueError(f"n must not be negative, but is {n}")
    return as_indices(n)
