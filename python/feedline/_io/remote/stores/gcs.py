"""Google Cloud Storage, through gcsfs."""

import hashlib
import inspect
import urllib.parse
from typing import Any

from feedline._io.remote.event_loop import in_thread
from feedline._io.remote.failures import StatusError
from feedline._io.remote.location import Info, Version
from feedline._io.remote.stores.links import LinkingStore, plain_sender
from feedline._io.remote.stores.ranges import Send, proxy_settings, timeout_for_silence
from feedline._io.storage import Storage

_accepted_tokens: set[bytes] = set()  # hashes of those that GCS has taken


class Gcs(LinkingStore):
    marks_responses = False
    version_fields = ("generation",)
    access_hint = "For a public bucket, pass storage_options={'token': 'anon'} for anonymous access"

    def __init__(self, url: str, storage: Storage, driver: Any) -> None:
        super().__init__(url, storage, driver)
        # Earlier releases of gcsfs take a generation for a range, and ignore it.
        self.pins_version = "generation" in inspect.signature(driver.url).parameters

    def _defaults(self) -> dict[str, Any]:
        return {
            "requests_timeout": timeout_for_silence(),
            "session_kwargs": {"raise_for_status": _raise_past_gcsfs, **proxy_settings()},
        }

    async def version(self, info: Info) -> Version:
        self._refuse_encoding(info.get("contentEncoding"))
        return await super().version(info)

    async def _sign(self, version: Version) -> Send | None:
        if self._fs.session_kwargs != self._defaults()["session_kwargs"]:
            return None  # only the driver's session has the user's settings
        url, query = self._fs.url(self.path), self._fs._get_params({})
        if version.mark and "&generation=" not in url:
            query["generation"] = version.mark
        headers = await in_thread(self._fs._get_headers, None)  # which may renew the token
        return await plain_sender(f"{url}&{urllib.parse.urlencode(query)}".rstrip("&"), headers)

    async def _fetch_by_driver(self, version: Version, start: int, end: int) -> bytes:
        generation = version.mark or None
        return bytes(await self._fs._cat_file(self.path, start, end, generation=generation))


async def _raise_past_gcsfs(response: Any) -> None:
    """gcsfs would spend half a minute on these, heeding neither Retry-After nor a wrong token.

    It keeps its retries for uploads, and for a token that has worked, which it can renew.
    """
    token = hashlib.sha256(response.request_info.headers.get("Authorization", "").encode()).digest()
    if response.ok:
        _accepted_tokens.add(token)
    is_wrong_token = response.status == 401 and token not in _accepted_tokens
    is_busy = response.method == "GET" and (response.status == 429 or response.status >= 500)
    if is_wrong_token or is_busy:
        response.release()
        raise StatusError(response.status, response.headers)
