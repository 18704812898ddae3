"""How many requests a store gets at once, and how long one that fails is tried again."""

import asyncio
import math
import os
import random
import resource
import time

from feedline._base.log import log_warning
from feedline._base.text import printable

PATIENCE_VARIABLE = "FEEDLINE_RETRY_SECONDS"
DEFAULT_PATIENCE_SECONDS = 120.0
STALL_SECONDS = 30.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.2, 8.0
_SECONDS_BETWEEN_WARNINGS = 10.0

MOST_IN_FLIGHT = 512
_REQUESTS_A_SECOND = 5000  # more than one process can make, so that the latency never holds it back
_DESCRIPTORS_DIVISOR = 4  # a store's connections may take this part of the process's descriptors
_FIRST_PAUSE_OF_LINKS, _LONGEST_PAUSE_OF_LINKS = 1.0, 3600.0

_jitter = random.SystemRandom()  # ranks share their seeds, and must not ask again in step


class PauseOfLinks:
    """The time in which only the driver asks a store that refuses links. Each is twice the last."""

    def __init__(self) -> None:
        self._end, self._next_seconds = -math.inf, _FIRST_PAUSE_OF_LINKS

    def lasts(self) -> bool:
        return time.monotonic() < self._end

    def begin(self) -> None:
        if not self.lasts():
            self._end = time.monotonic() + self._next_seconds
            self._next_seconds = min(2 * self._next_seconds, _LONGEST_PAUSE_OF_LINKS)

    def forget(self) -> None:
        self._next_seconds = _FIRST_PAUSE_OF_LINKS


class Traffic:
    """This process's requests to one bucket or host. Use it on the event loop only.

    `async with` waits until fewer than `limit` are in flight.
    """

    def __init__(self, least_limit: int) -> None:
        self.limit = self._least_limit = least_limit
        self.last_success = -math.inf
        self.pause_of_links = PauseOfLinks()
        self._slots = asyncio.Semaphore(least_limit)
        self._spare_slots = 0  # beyond `limit`, which are dropped when they are next taken
        self._least_latency = math.inf
        self._last_warning = -math.inf

    async def __aenter__(self) -> None:
        await self._slots.acquire()
        while self._spare_slots > 0:
            self._spare_slots -= 1
            await self._slots.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._slots.release()

    def note_latency(self, seconds: float) -> None:
        """Only the least counts, since others hold waits that more requests would make longer."""
        if seconds >= self._least_latency:
            return
        self._least_latency = seconds
        wanted = min(int(seconds * _REQUESTS_A_SECOND), MOST_IN_FLIGHT)
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if descriptors != resource.RLIM_INFINITY:
            wanted = min(wanted, descriptors // _DESCRIPTORS_DIVISOR)
        before, self.limit = self.limit, max(wanted, self._least_limit)
        self._spare_slots += max(before - self.limit, 0)
        for _ in range(self.limit - before):
            self._slots.release()

    def warn(self, text: str) -> None:
        """All requests in flight fail alike in an outage, so most warnings are dropped."""
        if time.monotonic() >= self._last_warning + _SECONDS_BETWEEN_WARNINGS:
            self._last_warning = time.monotonic()
            log_warning(printable(text))


class Backoff:
    """The pauses of one request, from its first failure on.

    Args:
        spent: Seconds that it has waited for its turn while the store gave no answers.
    """

    def __init__(self, spent: float) -> None:
        self.tries = 0
        self._began = time.monotonic() - spent
        self._patience = patience_seconds()
        self._longest = FIRST_PAUSE_SECONDS

    def seconds_spent(self) -> float:
        return time.monotonic() - self._began

    def seconds_left(self) -> float:
        return self._patience - self.seconds_spent()

    def next_pause(self, retry_after: float) -> float | None:
        """Call it after each failure. None means to give up."""
        self.tries += 1
        if (left := self.seconds_left()) <= retry_after:
            return None
        pause = retry_after + self._longest * _jitter.uniform(0.5, 1)
        self._longest = min(2 * self._longest, LONGEST_PAUSE_SECONDS)
        return min(pause, left)


def patience_seconds() -> float:
    text = os.environ.get(PATIENCE_VARIABLE) or DEFAULT_PATIENCE_SECONDS
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise ValueError(f"{PATIENCE_VARIABLE} must be 0 or more seconds, but is {text!r}")
    return seconds
