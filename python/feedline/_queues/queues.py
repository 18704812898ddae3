"""The public queues. Their elements live in the core, and so do their methods."""

from collections.abc import Iterator, Sequence
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline.errors import OutOfRangeError

_ANY_SIZE = -1
_UNBOUNDED = 2**62


class Queue(_native.Queue):
    """A bounded queue of typed elements, safe on any number of threads.

    An element has one value for each dtype. It comes out as a dict if the components have `names`,
    as a tuple if there are several, and otherwise bare. Waiting threads are served in order of
    arrival, and a `timeout` that runs out raises `DeadlineExceededError` and loses nothing.
    """

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Sequence[str] | None,
        *,
        pad: bool = False,
        shuffling: tuple[int, int] | None = None,
    ) -> None:
        listed = dtypes if isinstance(dtypes, list | tuple) else [dtypes]
        kinds = [check.dtype_name(dtype, "dtypes") for dtype in listed]
        if not kinds:
            raise ValueError("dtypes is empty")
        components = list(zip(kinds, _shapes(shapes, len(kinds), pad), strict=True))
        super().__init__(_capacity(capacity), components, _names(names, len(kinds)), pad, shuffling)

    def __iter__(self) -> Iterator[Any]:
        """Dequeues until the queue is closed and empty."""
        try:
            while True:
                yield self.dequeue()
        except OutOfRangeError:
            return


class FIFOQueue(Queue):
    """Hands elements out in the order in which they went in.

    Args:
        capacity: How many elements it holds before an enqueue waits; -1 for no bound.
        dtypes: One dtype, or a list with one for each component.
        shapes: The shape of each component. Without them, any shapes may be mixed.
        names: Makes elements dicts with these keys.

    Examples:
        >>> queue = fl.FIFOQueue(10, "int64", shapes=[()])
        >>> queue.enqueue_many([[1, 2, 3]])
        >>> queue.dequeue_many(2)
        array([1, 2])
    """

    def __init__(
        self, capacity: int, dtypes: Any, shapes: Any = None, names: Sequence[str] | None = None
    ) -> None:
        super().__init__(capacity, dtypes, shapes, names)


class PaddingFIFOQueue(Queue):
    """A `FIFOQueue` whose `shapes` may hold None. Each batch pads those axes, with 0 or b"".

    Args:
        capacity: How many elements it holds before an enqueue waits.
        dtypes: As for `FIFOQueue`.
        shapes: The shape of each component, with None for an axis that may differ.
        names: As for `FIFOQueue`.

    Examples:
        >>> queue = fl.PaddingFIFOQueue(10, "int64", shapes=[(None,)])
        >>> for row in [1], [2, 3]:
        ...     queue.enqueue([row])
        >>> queue.dequeue_many(2).tolist()
        [[1, 0], [2, 3]]
    """

    def __init__(
        self, capacity: int, dtypes: Any, shapes: Any, names: Sequence[str] | None = None
    ) -> None:
        if shapes is None:
            raise ValueError("a PaddingFIFOQueue needs shapes, with None for the axes to pad")
        super().__init__(capacity, dtypes, shapes, names, pad=True)


class RandomShuffleQueue(Queue):
    """Hands elements out at random, and keeps `min_after_dequeue` back until it is closed.

    Args:
        capacity: How many elements it holds before an enqueue waits.
        min_after_dequeue: How many elements stay to draw from.
        dtypes: As for `FIFOQueue`.
        shapes: As for `FIFOQueue`.
        names: As for `FIFOQueue`.
        seed: Fixes the draws, though not the order in which threads enqueue.

    Examples:
        >>> queue = fl.RandomShuffleQueue(10, 2, "int64", shapes=[()], seed=0)
        >>> queue.enqueue_many([[1, 2, 3]])
        >>> queue.close()
        >>> sorted(queue.dequeue_many(3).tolist())
        [1, 2, 3]
    """

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Sequence[str] | None = None,
        seed: int | None = None,
    ) -> None:
        reserve = check.integer("min_after_dequeue", min_after_dequeue)
        if reserve >= _capacity(capacity):
            raise ValueError(f"min_after_dequeue ({reserve}) must be below capacity ({capacity})")
        shuffling = reserve, check.seed_or_random(seed)
        super().__init__(capacity, dtypes, shapes, names, shuffling=shuffling)


def _capacity(capacity: int) -> int:
    return _UNBOUNDED if capacity == -1 else check.integer("capacity", capacity, 1)


def _shapes(shapes: Any, count: int, pad: bool) -> list[tuple[int, ...] | None]:
    if shapes is None:
        return [None] * count
    if not isinstance(shapes, list | tuple):
        raise TypeError(f"shapes must be a list of shapes, got {shapes!r}")
    if count == 1 and not any(isinstance(shape, list | tuple) for shape in shapes):
        shapes = [shapes]
    if len(shapes) != count or not all(isinstance(shape, list | tuple) for shape in shapes):
        raise ValueError(f"shapes must have a shape for each of the {count} dtypes, got {shapes!r}")
    sizes = [[_ANY_SIZE if size is None else size for size in shape] for shape in shapes]
    if not pad and any(_ANY_SIZE in shape for shape in sizes):
        raise ValueError("shapes must be fully known; a PaddingFIFOQueue allows None")
    return [check.dimensions("shapes", shape, least=_ANY_SIZE) for shape in sizes]


def _names(names: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    keys = check.key_paths("names", names)
    if len(keys) != count or len(set(keys)) != count:
        raise ValueError(f"names must have a different name for each of the {count} dtypes")
    return keys
