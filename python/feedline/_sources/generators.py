"""Streams whose elements come from outside: a generator or a queue."""

from collections.abc import Callable, Iterable
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._base.frozen import frozen
from feedline._plan.builder import Builder
from feedline._plan.callables import Call, Link, Use
from feedline._plan.node import Node
from feedline._plan.site import Site
from feedline._plan.stage import Built, Role
from feedline._plan.stages.reading import Source
from feedline._plan.traits import Traits
from feedline._queues.queues import Queue
from feedline._stream import Stream


def from_generator(fn: Callable[[], Iterable[Any]], *, seed: int | None = None) -> Stream:
    """What `fn()` yields. A resume calls it again and passes over what was delivered.

    Args:
        fn: Takes no arguments, and returns an iterable.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.

    Examples:
        >>> list(fl.from_generator(lambda: iter("abc")))
        ['a', 'b', 'c']
    """
    if not callable(fn):
        raise TypeError("fn must be a function that returns an iterable, so that it can restart")
    return Stream(Node(Generated(function=fn, seed=check.optional_seed(seed))))


def from_queue(queue: Queue, *, seed: int | None = None) -> Stream:
    """What the queue hands out until it is closed. A feed takes elements ahead of its consumer.

    Args:
        queue: One of feedline's queues.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.

    Examples:
        >>> queue = fl.FIFOQueue(10, "int64", shapes=[()])
        >>> queue.enqueue_many([[1, 2, 3]])
        >>> queue.close()
        >>> list(fl.from_queue(queue).batch(3))
        [array([1, 2, 3])]
    """
    if not isinstance(queue, Queue):
        raise TypeError(f"queue must be one of feedline's queues, got {type(queue).__name__}")
    return Stream(Node(Dequeued(queue=queue, seed=check.optional_seed(seed))))


@frozen(kw_only=True)
class Supplied(Source):
    saved = ("seed", "from_epoch")
    role = Role.SUPPLIER

    def traits(self, *inputs: Traits) -> Traits:
        return super().traits().but(live=True)

    def _own_seed(self, site: Site, builder: Builder) -> int:
        return _native.derive_seed(builder.seed(site, self.seed), self.from_epoch)


@frozen(kw_only=True)
class Generated(Supplied):
    kind = "from_generator"

    function: Callable[[], Iterable[Any]]

    def runs_python(self) -> bool:
        return True

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        seed = self._own_seed(site, builder)
        fixed = _native.derive_seed(0, self.from_epoch)
        setup = builder.set_up(site, fixed if site.has_fixed_draws else seed)
        link = builder.metered_as_stage(Link(Use.GENERATOR, self.function, 0), setup)
        caller = builder.place(Call([link], site.form))
        return Built(_native.generator_stage(setup, caller), seed)


@frozen(kw_only=True)
class Dequeued(Supplied):
    kind = "from_queue"

    queue: Queue

    def traits(self, *inputs: Traits) -> Traits:
        return super().traits().but(has_state=False)

    def build(self, site: Site, builder: Builder, *inputs: Built) -> Built:
        seed = self._own_seed(site, builder)
        return Built(_native.queue_stage(builder.set_up(site, seed), self.queue), seed)
