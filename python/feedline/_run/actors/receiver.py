"""Taking the actors' elements in order."""

import threading
import time
from collections.abc import Callable
from typing import Any

import ray

from feedline._base.log import log_warning
from feedline._run.actors.actor import Element, Position
from feedline._run.actors.member import Member
from feedline._state import lanes
from feedline.errors import CancelledError, FailedPreconditionError

_POLL_S = 0.1
_MOST_REPLY_BYTES = 4 << 20
_SECONDS_TO_START = 30


class Receiver:
    """One thread receives, and any may stop it.

    Args:
        most_bytes: For the elements on their way. The next one comes in any case.
    """

    def __init__(self, teams: list[list[Member]], most_bytes: int) -> None:
        self.teams = teams
        self._members = [member for team in teams for member in team]
        self._most_bytes = most_bytes
        self._reply_bytes = min(_MOST_REPLY_BYTES, most_bytes // (2 * len(self._members)))
        self._received = 0
        self._positions: list[Position] = []  # of each team
        self._is_stopped = False
        self._lock = threading.RLock()

    def start(self) -> Position:
        """Waits until all have opened the stream, and gives its position."""
        due = time.monotonic() + _SECONDS_TO_START
        while waiting := [one for one in self._members if one.start is None]:
            for member in waiting:
                member.raise_error()
            if due < time.monotonic():
                due = float("inf")
                log_warning(f"{len(waiting)} workers have yet to start; has Ray room for them?")
            self._poll()
        self._positions = [team[0].start or {} for team in self.teams]
        return lanes.joined_positions(self._positions)

    def receive(self) -> tuple[Position, list[list[Any]]] | None:
        """The position after the next element, and the pieces of its parts. None at the end."""
        try:
            parts = self._next_parts()
        except BaseException:
            self.stop()
            raise
        if parts is None:
            self.stop()
            return None
        if [part.before for part in parts] != self._positions:
            self.stop()
            raise FailedPreconditionError(
                "the workers disagree on the order of the elements. A filter, flat_map or "
                "generator must give the same on each, and each must be able to read all the data"
            )
        self._positions = [part.after for part in parts]
        self._received += 1
        return lanes.joined_positions(self._positions), [part.pieces for part in parts]

    def stop(self) -> None:
        was_stopped, self._is_stopped = self._is_stopped, True
        with self._lock:
            for member in () if was_stopped else self._members:
                member.dismiss()

    def _next_parts(self) -> list[Element] | None:
        parts = []
        for team in self.teams:
            member = team[self._received % len(team)]
            if (part := self._next_of(member)) is None:
                member.raise_error()
                return None
            parts.append(part)
        return parts

    def _next_of(self, member: Member) -> Element | None:
        while True:
            with self._lock:
                if self._is_stopped or not ray.is_initialized():
                    raise CancelledError("the feed is closed, or Ray has shut down")
                self._ask(member)
                if member.elements:
                    return member.elements.popleft()
                if member.has_ended():
                    return None
                self._poll()

    def _ask(self, needed: Member) -> None:
        """Those whose turns come first get the room."""
        idle = [one for one in self._members if one.request is None and not one.has_ended()]
        room = self._most_bytes - sum(map(Member.held_bytes, self._members)) if idle else 0
        likely = max(one.reply_bytes for one in self._members) if idle else 0
        for member in sorted(idle, key=self._turns_until()):
            is_awaited = member is needed and not member.elements
            has_stock = sum(map(Element.size, member.elements)) * 2 > member.reply_bytes
            if is_awaited or (0 < likely <= room and not has_stock):
                member.ask(self._reply_bytes)
                room -= likely

    def _turns_until(self) -> Callable[[Member], int]:
        turns = {
            member: (place - self._received) % len(team)
            for team in self.teams
            for place, member in enumerate(team)
        }
        return turns.__getitem__

    def _poll(self) -> None:
        asked = {one.request: one for one in self._members if one.request is not None}
        done, _ = ray.wait(list(asked), timeout=_POLL_S)
        for request in done:
            asked[request].receive()
