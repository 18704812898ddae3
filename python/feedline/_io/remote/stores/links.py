"""Ranges by plain HTTP, from an address that the store's driver has signed once for the file.

A driver spends several times as much CPU time on a request. It remains the judge: whatever a new
link is refused, the driver is asked, and its answer counts.
"""

import abc
import asyncio
import contextlib
import os
import urllib.parse
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from feedline._io.remote.failures import Kind, StatusError, understand
from feedline._io.remote.location import Version
from feedline._io.remote.stores.ranges import RangeStore, Send, new_session, timeout_for_silence

_RANGE_NOT_SATISFIABLE = 416

_clients: dict[int, Any] = {}  # by process


@dataclass(eq=False)
class Link:
    send: Send = field(repr=False)  # which holds the signature
    has_answered: bool = False
    has_worked: bool = False

    async def ask(self, headers: dict[str, str]) -> Any:
        response = await self.send(headers)
        self.has_answered = True
        return response


class LinkingStore(RangeStore, abc.ABC):
    """A link is signed anew when it is refused after it has worked, which is how it expires."""

    _link: Link | None = None
    _signing: asyncio.Lock

    @abc.abstractmethod
    async def _sign(self, version: Version) -> Send | None:
        """None if these credentials give no link."""

    @abc.abstractmethod
    async def _fetch_by_driver(self, version: Version, start: int, end: int) -> bytes: ...

    def _enter_process(self) -> None:
        self._link, self._signing = None, asyncio.Lock()

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        pause = self._traffic().pause_of_links
        if pause.lasts():
            return await self._fetch_by_driver(version, start, end)
        for _ in range(2):
            if (link := self._link or await self._new_link(version)) is None:
                break
            try:
                data = await self._fetch_plainly(link.ask, version, start, end)
            except Exception as error:
                if link.has_answered and not _is_refusal(error):
                    raise
                if self._link is link:
                    self._link = None
                if not link.has_worked:
                    break
            else:
                link.has_worked = True
                pause.forget()
                return data
        data = await self._fetch_by_driver(version, start, end)
        pause.begin()
        return data

    async def _new_link(self, version: Version) -> Link | None:
        async with self._signing:
            if self._link is None and not self._traffic().pause_of_links.lasts():
                with contextlib.suppress(Exception):  # the driver will meet it again, or do without
                    send = await self._sign(version)
                    self._link = Link(send) if send else None
                if self._link is None:
                    self._traffic().pause_of_links.begin()
            return self._link


async def plain_sender(url: str, always: Mapping[str, str]) -> Send:
    """For a driver whose own HTTP client is slow. `url` is encoded, and no redirect is followed."""
    from fsspec.implementations.http import HTTPFileSystem
    from yarl import URL

    if os.getpid() not in _clients:  # which closes its session at the exit
        options = {"auto_decompress": False}
        _clients[os.getpid()] = HTTPFileSystem(
            get_client=new_session, client_kwargs=options, skip_instance_cache=True
        )
    session, address = await _clients[os.getpid()].set_session(), URL(url, encoded=True)
    settings = {
        "proxy": _proxy_for(url),
        "timeout": timeout_for_silence(),
        "allow_redirects": False,
    }
    return lambda headers: session.get(address, headers={**always, **headers}, **settings)


def _proxy_for(url: str) -> str | None:
    """aiohttp would look it up for each request, on a thread."""
    parts, proxies = urllib.parse.urlsplit(url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_refusal(error: Exception) -> bool:
    return (
        isinstance(error, StatusError)
        and error.status != _RANGE_NOT_SATISFIABLE
        and understand(error).kind is not Kind.PASSING
    )
