"""`http://` and `https://`."""

from typing import Any

from feedline._io.remote.location import Info, Keep, Version
from feedline._io.remote.stores import ranges


class Web(ranges.RangeStore):
    access_hint = "A token goes into storage_options={'headers': {'Authorization': ...}}"

    def _defaults(self) -> dict[str, Any]:
        session = {"timeout": ranges.timeout_for_silence(), **ranges.proxy_settings()}
        return {"client_kwargs": session, "get_client": ranges.new_session}

    async def version(self, info: Info) -> Version:
        if info.get("size") is None:  # fsspec does not say why, and a response may
            await self._attempt("open", self._check_encoding)
        return await super().version(info)

    async def download(self, version: Version, piece_bytes: int, keep: Keep) -> None:
        async def once() -> None:
            async with await self._get({}) as response:
                self._check_response(response, version)
                if response.content_length not in (None, version.size):
                    raise self._changed()
                for number, start in enumerate(range(0, version.size, piece_bytes)):
                    size = min(piece_bytes, version.size - start)
                    if not await keep(number, await response.content.readexactly(size)):
                        return

        await self._attempt("download", once)

    async def _check_encoding(self) -> None:
        async with await self._get({}) as response:
            self._refuse_encoding(response.headers.get("Content-Encoding"))

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        return await self._fetch_plainly(self._get, version, start, end)

    async def _get(self, headers: dict[str, str]) -> Any:
        options = self._fs.kwargs
        headers = {**options.get("headers", {}), "Accept-Encoding": "identity", **headers}
        session = await self._fs.set_session()
        return await session.get(self._fs.encode_url(self.path), **{**options, "headers": headers})
