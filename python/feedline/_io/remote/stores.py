"""The stores whose drivers are asynchronous, and can tell the version of each range."""

import contextlib
import hashlib
import inspect
from typing import Any

from fsspec.config import apply_config

from feedline import errors
from feedline._io.remote import chains, patience
from feedline._io.remote.failures import StatusError
from feedline._io.remote.location import NO_RANGES, Info, Location, Version
from feedline._io.storage import Storage

MOST_IN_FLIGHT = 64

_accepted_tokens: set[bytes] = set()  # hashes of those that GCS has taken


class PinningStore(Location):
    most_in_flight = MOST_IN_FLIGHT
    pins_version = True
    notices_stalls = True

    def __init__(self, url: str, storage: Storage, driver: type) -> None:
        super().__init__(url, storage)
        self._driver = driver

    def _defaults(self) -> dict[str, Any]:
        """Options for the driver. The user's win, also within a dict."""
        return {}

    def _connect(self) -> tuple[Any, str]:
        options = apply_config(self._driver, dict(self._storage.options))
        for name, default in self._defaults().items():
            given = options.get(name)
            if isinstance(default, dict):
                options[name] = {**default, **(given or {})}
            elif given is None:
                options[name] = default
        return chains.connect(self.url, **options)

    def _refuse_encoding(self, encoding: str | None) -> None:
        if encoding and encoding != "identity":
            raise errors.InvalidArgumentError(
                f"the file is served with Content-Encoding: {encoding}, so it cannot be read in "
                "ranges. Store it without that header; feedline tells compression by the contents",
                path=self.name,
            )


class S3(PinningStore):
    """s3fs has a timeout of 15 s for silence."""

    access_hint = "For a public bucket, pass storage_options={'anon': True} for anonymous access"

    def _defaults(self) -> dict[str, Any]:
        return {"config_kwargs": {"max_pool_connections": MOST_IN_FLIGHT}}

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        bucket, key, version_id = self._fs.split_path(self.path)
        response = await self._fs._call_s3(
            "get_object",
            Bucket=bucket,
            Key=key,
            Range=f"bytes={start}-{end - 1}",
            **({"VersionId": version_id} if version_id else {}),
            **self._fs.req_kw,
        )
        with contextlib.closing(response["Body"]) as body:
            if _differ(response.get("ETag"), version.mark):
                raise self._changed()
            return bytes(await body.read())


class Gcs(PinningStore):
    version_fields = ("generation",)
    access_hint = "For a public bucket, pass storage_options={'token': 'anon'} for anonymous access"

    def __init__(self, url: str, storage: Storage, driver: Any) -> None:
        super().__init__(url, storage, driver)
        # Earlier releases of gcsfs take a generation for a range, and ignore it.
        self.pins_version = "generation" in inspect.signature(driver.url).parameters

    def _defaults(self) -> dict[str, Any]:
        return {
            "requests_timeout": _timeout_for_silence(),
            "session_kwargs": {"raise_for_status": _raise_past_gcsfs},
        }

    async def version(self, info: Info) -> Version:
        self._refuse_encoding(info.get("contentEncoding"))
        return await super().version(info)

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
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


class Azure(PinningStore):
    access_hint = (
        "For a public container, pass storage_options={'account_name': ..., 'anon': True} "
        "for anonymous access"
    )

    async def version(self, info: Info) -> Version:
        self._refuse_encoding(getattr(info.get("content_settings"), "content_encoding", None))
        return await super().version(info)

    def _info(self) -> Info:
        return dict(self._fs.info(self.path, refresh=True))

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        container, blob, version_id = self._fs.split_path(self.path)
        async with self._fs.service_client.get_blob_client(container, blob) as client:
            download = await client.download_blob(
                start,
                end - start,
                version_id=version_id,
                read_timeout=patience.STALL_SECONDS,
                retry_total=0,  # its own first pause is 15 s
            )
            if _differ(download.properties.etag, version.mark):
                raise self._changed()
            return bytes(await download.readall())


class Http(PinningStore):
    access_hint = "A token goes into storage_options={'headers': {'Authorization': ...}}"

    def _defaults(self) -> dict[str, Any]:
        return {"client_kwargs": {"timeout": _timeout_for_silence()}}

    async def version(self, info: Info) -> Version:
        if info.get("size") is None:  # fsspec does not say why, and a response may
            await self._attempt("open", self._check_encoding)
        return await super().version(info)

    async def _check_encoding(self) -> None:
        async with await self._get({}) as response:
            self._refuse_encoding(response.headers.get("Content-Encoding"))

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        async with await self._get({"Range": f"bytes={start}-{end - 1}"}) as response:
            headers = response.headers
            if response.status >= 300:
                raise StatusError(response.status, headers)
            self._refuse_encoding(headers.get("Content-Encoding"))
            mark = headers.get("Last-Modified" if version.mark.endswith("GMT") else "ETag")
            size = headers.get("Content-Range", "").partition("/")[2].strip("*")
            if _differ(mark, version.mark) or _differ(size, str(version.size)):
                raise self._changed()
            if (response.content_length or 0) > end - start:
                raise NotImplementedError(NO_RANGES)
            return bytes(await response.read())

    async def _get(self, headers: dict[str, str]) -> Any:
        options = self._fs.kwargs
        headers = {**options.get("headers", {}), "Accept-Encoding": "identity", **headers}
        session = await self._fs.set_session()
        return await session.get(self._fs.encode_url(self.path), **{**options, "headers": headers})


def _timeout_for_silence() -> Any:
    import aiohttp

    seconds = patience.STALL_SECONDS
    return aiohttp.ClientTimeout(total=None, sock_connect=seconds, sock_read=seconds)


def _differ(served: str | None, known: str) -> bool:
    """Whether both are there and differ, apart from an ETag's quotes and its sign of weakness."""
    if not served or not known:
        return False
    return served.removeprefix("W/").strip('"') != known.removeprefix("W/").strip('"')
