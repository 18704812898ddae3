"""Keeps requests and ranks from fetching the same block at once. No result depends on it."""

import asyncio
import contextlib
import fcntl
import os
import time
from collections.abc import AsyncIterator

from feedline import _native
from feedline._io.remote.cache.folder import CacheFolder, try_lock

PATIENCE_SECONDS = 5.0  # for another process, which may be stopped
_BLOCK_BITS, _KEY_DIGITS = 26, 9  # of a byte's place in the file of locks
WHOLE_FILE = range((1 << _BLOCK_BITS) - 1, 1 << _BLOCK_BITS)  # which is no block's


class Claims:
    """Those of one process in one folder. Use it on the event loop only.

    Each block is a byte of the empty file `claims`, whose locks end with their process.
    """

    def __init__(self, folder: CacheFolder) -> None:
        self._folder = folder
        self._ends: dict[int, asyncio.Event] = {}  # by byte, of this process's claims
        self._descriptor: int | None = None  # open while there are any

    @contextlib.asynccontextmanager
    async def holding(self, key: str, blocks: range) -> AsyncIterator[None]:
        first = (int(key[:_KEY_DIGITS], 16) << _BLOCK_BITS) + blocks.start
        places = range(first, first + len(blocks))
        while earlier := next((self._ends[one] for one in places if one in self._ends), None):
            await earlier.wait()
        self._ends |= dict.fromkeys(places, end := asyncio.Event())
        try:
            with contextlib.suppress(OSError):
                await self._lock(places)
            yield
        finally:
            for place in places:
                del self._ends[place]
            end.set()
            with contextlib.suppress(OSError):
                self._unlock(places)

    async def _lock(self, places: range) -> None:
        if self._descriptor is None:
            self._descriptor = self._folder.open_private("claims")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not try_lock(self._descriptor, places.start, len(places)):
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(_native.WAIT_SLICE_SECONDS)

    def _unlock(self, places: range) -> None:
        if (descriptor := self._descriptor) is None:
            return
        if self._ends:
            fcntl.lockf(descriptor, fcntl.LOCK_UN, len(places), places.start)
        else:
            self._descriptor = None
            os.close(descriptor)
