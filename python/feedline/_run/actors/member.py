"""One actor as the trainer sees it, and those that replace it."""

import collections
import pickle
from typing import Any

import ray

from feedline import errors
from feedline._base.exceptions import unpickle_exception
from feedline._base.log import log_warning
from feedline._base.text import without_credentials
from feedline._run.actors.actor import Element, Order, Position, Reply
from feedline._run.actors.hiring import Hiring
from feedline._run.stats import FeedStats

_LOSSES = (
    ray.exceptions.RayActorError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.NodeDiedError,
)
# In a row, with no element between them. From the first count on, callables run in processes of
# their own, whose death is an error that names the very record.
_DEATHS_FOR_PROCESSES, _MOST_DEATHS = 2, 4
_PATIENCE_S = 30
_RECORDS_NAMED = 64


class Member:
    """Has at most one request under way.

    Attributes:
        request: That request, or None.
        elements: Those that have come, and are still to be delivered.
        start: The position ahead of the team's first element, once the actor has opened.
        reply_bytes: The size of the latest reply that had elements.
    """

    def __init__(self, hiring: Hiring, shipment: Any, order: Order, is_leader: bool) -> None:
        self.request: Any = None
        self.elements: collections.deque[Element] = collections.deque()
        self.start: Position | None = None
        self.reply_bytes = 0
        self._hiring = hiring
        self._shipment = shipment
        self._order = order  # for an actor that is to go on after `elements`
        self._is_leader = is_leader  # the others of a team have the same warnings
        self._last: Reply | None = None
        self._error: BaseException | None = None
        self._deaths = 0
        self._open()

    def has_ended(self) -> bool:
        """Whether nothing follows `elements`."""
        return self._error is not None or bool(self._last and self._last.has_ended)

    def raise_error(self) -> None:
        """The one that ended it, if any did."""
        if self._error is not None:
            raise self._error

    def held_bytes(self) -> int:
        """Counts a request as large as the latest reply."""
        return self.reply_bytes * (bool(self.elements) + (self.request is not None))

    def ask(self, most_bytes: int) -> None:
        self.request = self._actor.take.remote(most_bytes)

    def receive(self) -> None:
        """Call it once the request is done."""
        request, self.request = self.request, None
        try:
            result = ray.get(request)
        except _LOSSES as loss:
            return self._replace(loss)
        if isinstance(result, Reply):
            self._take(result)
        elif isinstance(result, bytes):
            self._error = _as_raised(result)
        elif self.start is None:
            self.start = result

    def stats(self) -> FeedStats | None:
        return pickle.loads(self._last.stats) if self._last else None

    def dismiss(self) -> None:
        self._hiring.dismiss(self._actor)
        self.request = self._shipment = None
        self.elements.clear()

    def _open(self) -> None:
        self._actor = self._hiring.hire()
        self.request = self._actor.open.remote(self._shipment, self._order)

    def _take(self, reply: Reply) -> None:
        self._last = reply._replace(elements=[])
        self.elements += reply.elements
        if reply.error is not None:
            self._error = _as_raised(reply.error)
        if reply.elements:
            self._deaths = 0
            self.reply_bytes = sum(element.size() for element in reply.elements)
            after = reply.elements[-1].after
            self._order = self._order._replace(position=after, ahead=self._order.between)
        for warning in reply.warnings if self._is_leader else ():
            log_warning(warning)

    def _replace(self, loss: BaseException) -> None:
        ray.kill(self._actor)  # which may only have been out of reach
        self._deaths += 1
        if self._deaths == _MOST_DEATHS:
            self._error = errors.FailedPreconditionError(
                f"a Ray worker died {self._deaths} times in a row {self._whereabouts()}"
            )
            self._error.__cause__ = loss
            return
        log_warning(f"replacing a Ray worker that was lost ({type(loss).__name__})")
        if self._deaths == _DEATHS_FOR_PROCESSES:
            options = self._order.options
            processes = options.num_processes or options.num_threads
            self._order = self._order._replace(options=options._replace(num_processes=processes))
        self._open()

    def _whereabouts(self) -> str:
        if self.start is None:
            return "while it started"
        self._actor = self._hiring.hire()
        try:
            request = self._actor.origins.remote(self._shipment, self._order)
            origins = ray.get(request, timeout=_PATIENCE_S)
        except ray.exceptions.RayError:
            origins = []
        delivered = (self._order.position or {}).get("delivered", 0)
        where = f"at element {delivered + self._order.ahead:,} or soon after"
        return f"{where}, which has {_listed(origins)}" if origins else where


def _listed(origins: list[tuple[bytes, bytes]]) -> str:
    by_path = collections.defaultdict(list)
    for path, record in origins[:_RECORDS_NAMED]:
        by_path[without_credentials(path.decode(errors="replace"))].append(record.decode())
    parts = [
        f"the records {', '.join(records)}" + (f" of {path}" if path else "")
        for path, records in by_path.items()
    ]
    more = len(origins) - _RECORDS_NAMED
    return "; ".join(parts) + (f"; and {more:,} more" if more > 0 else "")


def _as_raised(pickled: bytes) -> BaseException:
    """Our own errors say where they arose, and need no traceback from there."""
    error = unpickle_exception(pickled)
    if isinstance(error, errors.Error):
        error.__cause__ = None
    return error
