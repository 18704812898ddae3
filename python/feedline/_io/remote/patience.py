"""How many requests a store gets at once, and how long one that fails is tried again."""

import asyncio
import math
import os
import random
import time

from feedline._base.log import log_warning
from feedline._base.text import printable

PATIENCE_VARIABLE = "FEEDLINE_RETRY_SECONDS"
DEFAULT_PATIENCE_SECONDS = 120.0
STALL_SECONDS = 30.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.2, 8.0
_SECONDS_BETWEEN_WARNINGS = 10.0

_jitter = random.SystemRandom()  # ranks share their seeds, and must not ask again in step


class Traffic:
    """This process's requests to one bucket or host. Use it on the event loop only."""

    def __init__(self, most_in_flight: int) -> None:
        self.slots = asyncio.Semaphore(most_in_flight)
        self.last_success = -math.inf
        self._last_warning = -math.inf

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
