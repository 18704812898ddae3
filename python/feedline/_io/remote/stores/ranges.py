"""The base of the stores that answer HTTP's requests for ranges, and tell the version of each."""

import re
import time
import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ClassVar

from fsspec.config import apply_config

from feedline import errors
from feedline._io.remote import chains, patience
from feedline._io.remote.failures import StatusError
from feedline._io.remote.location import NO_RANGES, Location, Version
from feedline._io.storage import Storage

# Asks for the file with these further headers, and gives aiohttp's response.
Send = Callable[[dict[str, str]], Awaitable[Any]]

_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-(\d+)/(\d*)")
_PARTIAL_CONTENT = 206


class RangeStore(Location):
    """Its ranges are fetched by aiohttp.

    Attributes:
        marks_responses: Whether a response's ETag or date is the mark of its version. If not, the
            request names the version.
    """

    most_in_flight = 64
    pins_version = True
    notices_stalls = True
    marks_responses: ClassVar[bool] = True

    def __init__(self, url: str, storage: Storage, driver: type) -> None:
        super().__init__(url, storage)
        self._driver = driver

    def _defaults(self) -> dict[str, Any]:
        """Options for the driver. The user's win, also within a dict."""
        return {}

    def _connect(self) -> tuple[Any, str]:
        options = apply_config(self._driver, dict(self.storage.options))
        for name, default in self._defaults().items():
            given = options.get(name)
            if isinstance(default, dict):
                options[name] = {**default, **(given or {})}
            elif given is None:
                options[name] = default
        return chains.connect_for_all_threads(self._driver, self.url, options)

    async def _fetch_plainly(self, send: Send, version: Version, start: int, end: int) -> bytes:
        """A server may answer with a part of the range, and is then asked for the rest."""
        parts: list[bytes] = []
        while start < end:
            asked = time.monotonic()
            response = await send(
                {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
            )
            try:
                latency = time.monotonic() - asked
                self._check_response(response, version)
                size = self._size_of_part(response, version, start, end)
                parts.append(await response.read())
            finally:
                response.release()
            self._traffic().note_latency(latency)
            if len(parts[-1]) != size:
                return parts[0] if len(parts) == 1 else b""  # which `read` looks into
            start += size
        return b"".join(parts)

    def _check_response(self, response: Any, version: Version) -> None:
        headers: Mapping[str, str] = response.headers
        if response.status >= 300:
            raise StatusError(response.status, headers)
        self._refuse_encoding(headers.get("Content-Encoding"))
        mark = headers.get("Last-Modified" if version.mark.endswith("GMT") else "ETag")
        if self.marks_responses and marks_differ(mark, version.mark):
            raise self._changed()

    def _size_of_part(self, response: Any, version: Version, start: int, end: int) -> int:
        if told := _CONTENT_RANGE.match(response.headers.get("Content-Range", "")):
            if told[3] and int(told[3]) != version.size:
                raise self._changed()
            if start == int(told[1]) <= int(told[2]) < end:
                return int(told[2]) + 1 - start
        elif (response.content_length or 0) <= end - start and (
            response.status == _PARTIAL_CONTENT or end - start == version.size
        ):
            return end - start
        self.ignores_ranges = True
        raise NotImplementedError(NO_RANGES)

    def _refuse_encoding(self, encoding: str | None) -> None:
        if encoding and encoding != "identity":
            raise errors.InvalidArgumentError(
                f"the file is served with Content-Encoding: {encoding}, so it cannot be read in "
                "ranges. Store it without that header; feedline tells compression by the contents",
                path=self.name,
            )


async def new_session(**options: Any) -> Any:
    """aiohttp's own would keep to 100 connections."""
    import aiohttp

    if options.get("connector") is None:
        options["connector"] = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(**options)


def proxy_settings() -> dict[str, Any]:
    """For an aiohttp session. Left out without a proxy, since they cost each request a thread."""
    return {"trust_env": True} if {"http", "https"} & urllib.request.getproxies().keys() else {}


def timeout_for_silence() -> Any:
    import aiohttp

    seconds = patience.STALL_SECONDS
    return aiohttp.ClientTimeout(total=None, sock_connect=seconds, sock_read=seconds)


def marks_differ(served: str | None, known: str) -> bool:
    """Whether both are there and differ, apart from an ETag's quotes and its sign of weakness."""
    if not served or not known:
        return False
    return served.removeprefix("W/").strip('"') != known.removeprefix("W/").strip('"')
