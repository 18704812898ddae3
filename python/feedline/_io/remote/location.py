"""A URL as fsspec sees it, and requests to it that are retried and fail without credentials."""

import asyncio
import contextlib
import errno
import os
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.remote import chains, failures, patience
from feedline._io.remote.event_loop import in_thread
from feedline._io.remote.failures import Failure, Kind
from feedline._io.storage import Storage

T = TypeVar("T")
Info = dict[str, Any]
Keep = Callable[[int, bytes], Awaitable[bool]]  # takes a piece and its number; False if it will not

NO_RANGES = "the server does not answer requests for a range of bytes"

_STORE_NAME = re.compile(r".*?://[^/]*")
# A driver that shows no progress has a stall's length for each so many bytes of a range.
_BYTES_BETWEEN_STALLS = 4 << 20

_traffic: dict[tuple[int, str], patience.Traffic] = {}  # by process and store


class Version(NamedTuple):
    """One state of a file."""

    size: int
    mark: str  # changes with the contents; empty if the store has none


class Location:
    """One URL of any driver. Its coroutines run on the event loop, also after a fork.

    Attributes:
        most_in_flight: For the whole store, until its latency asks for more. Many drivers open a
            connection for each request.
        pins_version: Whether `_fetch` fails on another version than the one asked for.
        notices_stalls: Whether `_fetch` times out by itself when no bytes come.
        version_fields: What the driver may call the mark of a version, best first.
        access_hint: What to try when access is denied.
        path: The driver's name for the file. It is known from the first request on.
        prefix: What stands ahead of `url` in the name that was given, to ask for `own_cache`.
        ignores_ranges: Whether the server has answered a request for a range with other bytes.
    """

    most_in_flight: ClassVar[int] = 16
    pins_version = False
    notices_stalls: ClassVar[bool] = False
    version_fields: ClassVar[tuple[str, ...]] = (
        *("ETag", "etag", "generation", "blob_id"),
        *("mtime", "Last-Modified", "modify", "created"),
    )
    access_hint: ClassVar[str] = "Keys go into storage_options"

    def __init__(self, url: str, storage: Storage) -> None:
        self.url, self.name, self.path = url, without_credentials(url), ""
        self.storage = storage
        self.prefix = ""
        self.own_cache: _native.DiskCache | None = None
        self.ignores_ranges = False
        self._store_name = "".join(_STORE_NAME.findall(self.name)[:1])
        self._fs: Any = None
        self._pid = 0  # of the process that `_fs` belongs to
        self._connecting: dict[int, asyncio.Lock] = {}  # by process

    def put_behind(self, prefix: str, cache: _native.DiskCache | None) -> None:
        self.prefix, self.name, self.own_cache = prefix + self.prefix, prefix + self.name, cache

    def in_flight_limit(self) -> int:
        """How many requests its store is asked at once. Safe on any thread."""
        return self._traffic().limit

    async def look_up(self) -> Info:
        """What the store says of the file now."""
        return await self._attempt("open", lambda: in_thread(self._info), patience.STALL_SECONDS)

    async def version(self, info: Info) -> Version:
        if info["type"] != "file":
            raise errors.NotFoundError("this is a folder, not a file", path=self.name)
        if info.get("size") is None:
            raise errors.InvalidArgumentError("the server does not tell its size", path=self.name)
        marks = (str(info[field]) for field in self.version_fields if info.get(field))
        return Version(int(info["size"]), next(marks, ""))

    async def require(self, version: Version) -> None:
        """Raises if the file is no longer that version."""
        if await self.version(await self.look_up()) != version:
            raise self._changed()

    async def glob(self) -> dict[str, Info]:
        """What the URL matches as a pattern, by URL."""
        found = await self._attempt("list files", lambda: in_thread(self._glob))
        if chains.has_chained_path(self.url) and (odd := [one for one in found if "::" in one]):
            raise errors.InvalidArgumentError(
                f"the name {odd[0]!r} holds '::', which in a chain of URLs would start the next",
                path=self.name,
            )
        return {self.prefix + self._url_of(path): info for path, info in found.items()}

    async def read(
        self, version: Version, start: int, end: int, is_abandoned: Callable[[], bool] = bool
    ) -> bytes:
        """Exactly these bytes, which must lie within `version`."""

        async def once() -> bytes:
            if is_abandoned():
                raise errors.CancelledError("nobody waits for this read")
            data = await self._fetch(version, start, end)
            if len(data) > end - start:
                raise NotImplementedError(NO_RANGES)
            if len(data) < end - start:
                if (await in_thread(self._info)).get("size") != version.size:
                    raise self._changed()
                raise ConnectionError(f"got {len(data)} of {end - start} bytes")
            return data

        limit = patience.STALL_SECONDS * max((end - start) / _BYTES_BETWEEN_STALLS, 1)
        try:
            return await self._attempt(
                f"read from byte {start}", once, None if self.notices_stalls else limit
            )
        except (errors.NotFoundError, errors.InvalidArgumentError):
            # A range of a file that was replaced, or has shrunk, fails in each store's own way.
            with contextlib.suppress(OSError, errors.InvalidArgumentError):
                await self.require(version)
            raise

    async def download(self, version: Version, piece_bytes: int, keep: Keep) -> None:
        """Hands `keep` the whole file in pieces, if the store can give it without ranges."""

    async def call(self, action: str, fn: Callable[[Any], T]) -> T:
        """Returns `fn(file_system)`, which must be safe to repeat. `action` is for the error."""
        return await self._attempt(action, lambda: in_thread(lambda: fn(self._file_system())))

    def _enter_process(self) -> None:
        """Called on the event loop, ahead of the first request of each process."""

    # A subclass may replace the next five. All but `_fetch` block.

    def _connect(self) -> tuple[Any, str]:
        return chains.connect(self.url, **self.storage.options)

    def _file_system(self) -> Any:
        # Asynchronous file systems belong to a process, and blocking ones to a thread.
        return self._fs if self._fs.async_impl else self._connect()[0]

    def _info(self) -> Info:
        fs = self._file_system()
        fs.invalidate_cache(self.path)
        return dict(fs.info(self.path))

    def _glob(self) -> dict[str, Info]:
        fs = self._file_system()
        fs.invalidate_cache()
        return dict(fs.glob(self.path, detail=True))

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        return await in_thread(
            lambda: bytes(self._file_system().cat_file(self.path, start=start, end=end))
        )

    def _url_of(self, path: str) -> str:
        """The URL of another path in the same store, with this one's host and credentials."""
        before, found, after = self.url.partition(self.path)
        if found:
            return before + path + after
        # Azure's URLs have the account between the container and the rest of the path.
        head, _, rest = self.path.partition("/")
        before, found, after = self.url.rpartition(f"/{rest}")
        if found and path.startswith(f"{head}/"):
            return before + path[len(head) :] + after
        return str(self._fs.unstrip_protocol(path))

    async def _attempt(
        self, action: str, request: Callable[[], Awaitable[T]], limit: float | None = None
    ) -> T:
        """Tries `request` until it succeeds, fails for good, or patience runs out.

        A try that takes `limit` seconds is dropped, and the next has twice as long.
        """
        traffic, asked = self._traffic(), time.monotonic()
        async with traffic:  # kept through the pauses, to spare a store that is in trouble
            queued = max(time.monotonic() - max(asked, traffic.last_success), 0)
            backoff = None
            while True:
                try:
                    if self._pid != os.getpid():
                        await self._connect_once()
                    result = await (asyncio.wait_for(request(), limit) if limit else request())
                    traffic.last_success = time.monotonic()
                    return result
                except (errors.Error, ImportError, MemoryError):
                    raise
                except asyncio.TimeoutError:
                    failure = Failure(Kind.PASSING, "the response has stalled")
                    limit = limit and 2 * limit
                except Exception as error:
                    failure = failures.understand(error)
                # Out here the cause, which may quote the URL, is not chained to what is raised.
                reason = failures.scrubbed(failure.reason, self.url, self.storage.options)
                if failure.kind is not Kind.PASSING:
                    raise self._final_error(action, failure.kind, reason)
                backoff = backoff or patience.Backoff(queued)
                if (pause := backoff.next_pause(failure.retry_after)) is None:
                    raise self._outage_error(action, reason, backoff, failure.retry_after)
                traffic.warn(
                    f"{self.name}: cannot {action}: {reason}. "
                    f"Trying again for up to {backoff.seconds_left():.0f} s"
                )
                await asyncio.sleep(pause)

    async def _connect_once(self) -> None:
        async with self._connecting.setdefault(os.getpid(), asyncio.Lock()):
            if self._pid != os.getpid():
                self._fs, self.path = await in_thread(self._connect)
                self._enter_process()
                self._pid = os.getpid()

    def _traffic(self) -> patience.Traffic:
        key = os.getpid(), self._store_name
        return _traffic.get(key) or _traffic.setdefault(key, patience.Traffic(self.most_in_flight))

    def _changed(self) -> errors.Error:
        return errors.FailedPreconditionError(
            "the file changed while it was being read", path=self.name
        )

    def _final_error(self, action: str, kind: Kind, reason: str) -> errors.Error:
        if kind is Kind.MISSING:
            return errors.NotFoundError(f"cannot {action}: no such file or folder", path=self.name)
        if kind is Kind.DENIED:
            text = f"cannot {action}: {reason.removesuffix('.')}. {self.access_hint}"
            return self._os_error(errors._PermissionError, errno.EACCES, text)
        return errors.InvalidArgumentError(f"cannot {action}: {reason}", path=self.name)

    def _outage_error(
        self, action: str, reason: str, backoff: patience.Backoff, retry_after: float
    ) -> errors.Error:
        tries = "1 try" if backoff.tries == 1 else f"{backoff.tries} tries"
        asked = f"The server asks for a pause of {retry_after:.0f} s. " if retry_after else ""
        text = (
            f"cannot {action} in {tries} over {backoff.seconds_spent():.0f} s: {reason}. "
            f"{asked}{patience.PATIENCE_VARIABLE} sets how long to try"
        )
        return self._os_error(errors._SystemError, errno.EIO, text)

    def _os_error(self, kind: Any, number: int, text: str) -> errors.Error:
        error = kind(text, path=self.name)
        error.errno = number
        return cast(errors.Error, error)
