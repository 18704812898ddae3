"""Reading remote files in ranges. The core calls the three functions here."""

import asyncio
import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from feedline import _native
from feedline._io.remote import event_loop
from feedline._io.remote.cache.filling import Filler
from feedline._io.remote.drivers import locate
from feedline._io.remote.location import Location, Version
from feedline._io.remote.read_ahead import ReadAhead
from feedline._io.storage import Storage

Stamp = tuple[str, int, str]  # a file's URL, with its size and version when it was indexed
Read = tuple[Stamp, int, int, _native.PendingRead]  # from a start to an end
Cache = _native.DiskCache | None

_reads_under_way: set[asyncio.Task[None]] = set()  # the event loop holds its tasks weakly


class RemoteFile:
    """One version of a remote file, which several threads may read at once.

    Where the store cannot tell the version of each range, the file is looked up once more: at the
    end of a read in sequence, or ahead of the first read at random.

    Attributes:
        size: Its length in bytes.
        version: Text that changes when the file does.
        cached: Its blocks in any disk cache. None without a version, since they might be stale.
        own_cache: The one that its URL asks for, which goes before a feed's.
    """

    def __init__(self, location: Location, version: Version, *, at_random: bool) -> None:
        self.size, self.version = self._version = version
        self.location, self.own_cache = location, location.own_cache
        self._filler = Filler(location, version) if version.mark else None
        self.cached = self._filler.file if self._filler else None
        if self.cached and not at_random:  # it has just been looked up
            self.cached.confirm()
        self._read_ahead = ReadAhead(self.size, at_random=at_random)
        self._must_check_first = at_random and not location.pins_version
        self._must_check_last = not at_random and not location.pins_version
        self._checking = asyncio.Lock()
        self._ranges = 0

    def read(self, offset: int, size: int, cache: Cache = None) -> bytes | memoryview:
        """At most `size` bytes from `offset`, and at least one unless the file ends there."""
        end = min(offset + size, self.size)
        start = functools.partial(self._start, cache)
        data = self._read_ahead.read(offset, end, start) if offset < end else b""
        if self._must_check_last and self._ranges > 1 and offset + len(data) == self.size:
            event_loop.run(self.location.require(self._version))
            self._must_check_last = False
        return data

    def limit_read_ahead(self, size: int) -> None:
        """Holds about `size` bytes at most. Call it before the first read."""
        self._read_ahead = ReadAhead(self.size, size)

    def close(self) -> None:
        self._read_ahead.clear()

    async def fetch(
        self, cache: Cache, start: int, end: int, is_abandoned: Callable[[], bool] = bool
    ) -> bytes:
        cache = self.own_cache or cache
        if cache is None or self._filler is None or is_abandoned():
            return await self._from_store(is_abandoned, start, end)
        from_store = functools.partial(self._from_store, is_abandoned)
        return await self._filler.read(cache, start, end, from_store)

    async def _from_store(self, is_abandoned: Callable[[], bool], start: int, end: int) -> bytes:
        if self._must_check_first:
            async with self._checking:
                if self._must_check_first and not is_abandoned():
                    await self.location.require(self._version)
                    self._must_check_first = False
        return await self.location.read(self._version, start, end, is_abandoned)

    def _start(self, cache: Cache, start: int, end: int) -> Future[bytes]:
        self._ranges += 1
        return event_loop.start(self.fetch(cache, start, end))


def open_file(url: str, storage: Storage | None) -> RemoteFile:
    """Looks the file up."""

    async def look_up(location: Location) -> RemoteFile:
        version = await location.version(await location.look_up())
        return RemoteFile(location, version, at_random=False)

    return event_loop.run(look_up(locate(url, storage)))


def reopen_file(stamp: Stamp, storage: Storage) -> RemoteFile:
    """Makes no request."""
    key = os.getpid(), *stamp
    if key not in storage.open_files:
        url, size, mark = stamp
        file = RemoteFile(locate(url, storage), Version(size, mark), at_random=True)
        storage.open_files[key] = file
    return storage.open_files[key]  # type: ignore[no-any-return]


def start_reads(order: tuple[Sequence[Read], Cache], storage: Storage) -> int:
    """Sends a request for each, in this order, and does not wait for them.

    Returns:
        How many requests the store is asked at once.
    """
    reads, cache = order
    ranges = [
        (reopen_file(stamp, storage), cache, start, end, to) for stamp, start, end, to in reads
    ]

    async def start_all() -> None:
        for arguments in ranges:
            task = asyncio.create_task(_read_into(*arguments))
            _reads_under_way.add(task)
            task.add_done_callback(_reads_under_way.discard)

    event_loop.start(start_all())
    return ranges[0][0].location.in_flight_limit()


async def _read_into(
    file: RemoteFile, cache: Cache, start: int, end: int, result: _native.PendingRead
) -> None:
    try:
        result.finish(await file.fetch(cache, start, end, result.is_abandoned))
    except Exception as error:
        if not result.is_abandoned():
            result.fail(error)
