"""Reads that go through the disk cache, and add to it what it lacks."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence

from feedline import _native, errors
from feedline._io.remote.cache.claims import WHOLE_FILE, Claims
from feedline._io.remote.cache.folder import CacheFolder
from feedline._io.remote.cache.keys import key_of
from feedline._io.remote.event_loop import in_thread
from feedline._io.remote.location import Location, Version

BLOCK_BYTES: int = _native.CACHE_BLOCK_BYTES
Fetch = Callable[[int, int], Awaitable[bytes]]

_folders: dict[tuple[int, str], tuple[CacheFolder, Claims]] = {}  # by process and path


class Filler:
    """For one version of a file, which must have a mark. Its coroutines run on the event loop.

    Attributes:
        file: Through which the core reads what is cached.
    """

    def __init__(self, location: Location, version: Version) -> None:
        key = key_of(location.url, location.storage.options, *version)
        self.file = _native.CachedFile(key, version.size)
        self._location, self._version = location, version
        self._confirming: dict[int, asyncio.Lock] = {}  # by process

    async def read(self, cache: _native.DiskCache, start: int, end: int, fetch: Fetch) -> bytes:
        await self._confirm(cache)
        if data := await self._cached(cache, start, end):
            return data
        folder, claims = _folder_of(cache)
        if not folder.takes_blocks(self._location.storage.made, cache.limit):
            return await fetch(start, end)
        blocks = range(start // BLOCK_BYTES, (end - 1) // BLOCK_BYTES + 1)
        try:
            async with claims.holding(self.file.key, blocks):
                data = await self._cached(cache, start, end)
                return data or await self._fill(cache, blocks, start, end, fetch)
        except errors.InvalidArgumentError:
            if not (self._location.ignores_ranges and self._location.own_cache):
                raise
            async with claims.holding(self.file.key, WHOLE_FILE):
                data = await self._cached(cache, start, end)
                if not (data := data or await self._fill_whole(cache, start, end)):
                    raise
            return data

    async def _confirm(self, cache: _native.DiskCache) -> None:
        if not self.file.is_confirmed(cache):
            async with self._confirming.setdefault(os.getpid(), asyncio.Lock()):
                if not self.file.is_confirmed(cache):
                    await self._location.require(self._version)
                    self.file.confirm()

    async def _cached(self, cache: _native.DiskCache, start: int, end: int) -> bytes | None:
        if not self.file.has(cache, start, end - start):
            return None
        return await in_thread(self.file.read, cache, start, end - start)

    async def _fill(
        self, cache: _native.DiskCache, blocks: range, start: int, end: int, fetch: Fetch
    ) -> bytes:
        # If none is absent, one is damaged.
        lacking = [
            one for one in blocks if not self.file.has(cache, one * BLOCK_BYTES, 1)
        ] or blocks
        low, high = lacking[0] * BLOCK_BYTES, (lacking[-1] + 1) * BLOCK_BYTES
        data = await fetch(low, min(high, self._version.size))
        if not self._location.pins_version:
            await self._location.require(self._version)
        await self._store(cache, lacking, data)
        if low <= start and end <= high:
            return data[start - low : end - low]
        return await self._cached(cache, start, end) or await fetch(start, end)

    async def _fill_whole(self, cache: _native.DiskCache, start: int, end: int) -> bytes | None:
        """From a server that answers no ranges."""
        await self._location.download(
            self._version, BLOCK_BYTES, lambda block, data: self._store(cache, [block], data)
        )
        await self._confirm(cache)  # a download may take any time
        return await self._cached(cache, start, end)

    async def _store(self, cache: _native.DiskCache, blocks: Sequence[int], data: bytes) -> bool:
        """`data` begins with the first of `blocks`."""
        places = {block: (block - blocks[0]) * BLOCK_BYTES for block in blocks}
        contents = {block: data[at : at + BLOCK_BYTES] for block, at in places.items()}
        folder, made = _folder_of(cache)[0], self._location.storage.made
        return await in_thread(folder.store, self.file, contents, made, cache.limit)


def _folder_of(cache: _native.DiskCache) -> tuple[CacheFolder, Claims]:
    """One for all names of a folder, since a process does not notice its own locks."""
    pid, path = os.getpid(), cache.folder
    if (pid, path) not in _folders:
        parent, name = os.path.split(path)
        folder = CacheFolder(os.path.join(os.path.realpath(parent), name))
        _folders[pid, path] = _folders.setdefault((pid, folder.path), (folder, Claims(folder)))
    return _folders[pid, path]
