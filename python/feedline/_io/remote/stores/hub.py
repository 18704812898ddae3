"""The Hugging Face Hub, whose quota for look-ups is small.

A source reads a repository at one commit. Listings of a commit never change, so the driver's cache
answers all look-ups in a folder but the first. Each request to /resolve/ counts towards a quota
too, but the address that one leads to serves all ranges of the file.
"""

import urllib.parse
from typing import Any

from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    http_backoff,
)

from feedline._io.remote import patience
from feedline._io.remote.event_loop import in_thread
from feedline._io.remote.location import Info, Version
from feedline._io.remote.stores.links import LinkingStore, plain_sender
from feedline._io.remote.stores.ranges import Send


class Hub(LinkingStore):
    marks_responses = False
    version_fields = ("blob_id",)
    access_hint = (
        "A private or gated repository needs HF_TOKEN, or storage_options={'token': ...}. "
        "For a public one, pass storage_options={'token': False} for anonymous access"
    )

    def _file_system(self) -> Any:
        return self._fs

    def _info(self) -> Info:
        _, at_commit, rest = self._pinned()
        return dict(self._fs.info(at_commit + rest))

    def _glob(self) -> dict[str, Info]:
        as_given, at_commit, rest = self._pinned()
        found = self._fs.glob(at_commit + rest, detail=True)
        return {as_given + path.removeprefix(at_commit): info for path, info in found.items()}

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        if end - start == version.size:  # one request, which a link would make two
            return await self._fetch_by_driver(version, start, end)
        return await super()._fetch(version, start, end)

    async def _sign(self, version: Version) -> Send | None:
        return await plain_sender(*await in_thread(self._address_and_headers))

    def _address_and_headers(self) -> tuple[str, dict[str, str]]:
        """The token goes to no other host than the Hub."""
        url, token = self._resolve_url(), self._fs.token
        found = get_hf_file_metadata(url, token=token, timeout=patience.STALL_SECONDS).location
        address = urllib.parse.urljoin(url, found)
        is_of_hub = urllib.parse.urlsplit(address)[:2] == urllib.parse.urlsplit(url)[:2]
        return address, build_hf_headers(token=token if is_of_hub else False)

    async def _fetch_by_driver(self, version: Version, start: int, end: int) -> bytes:
        return await in_thread(self._download, start, end)

    def _download(self, start: int, end: int) -> bytes:
        """The driver's own files would read 5 MB further, and cannot be given a timeout."""
        response = http_backoff(
            "GET",
            self._resolve_url(),
            headers={**build_hf_headers(token=self._fs.token), "Range": f"bytes={start}-{end - 1}"},
            timeout=patience.STALL_SECONDS,
            retry_on_exceptions=(),
            retry_on_status_codes=429,  # the library knows when the quota is renewed
        )
        hf_raise_for_status(response)
        return response.content

    def _resolve_url(self) -> str:
        place, commit = self._resolved()
        return hf_hub_url(
            place.repo_id,
            place.path_in_repo,
            repo_type=place.repo_type,
            revision=commit,
            endpoint=self._fs.endpoint,
        )

    def _pinned(self) -> tuple[str, str, str]:
        """The repository's part of the path as given, the same at its commit, and the rest."""
        place, commit = self._resolved()
        prefix = constants.REPO_TYPES_URL_PREFIXES.get(place.repo_type, "")
        rest = place.path_in_repo and f"/{place.path_in_repo}"
        return self.path.removesuffix(rest), f"{prefix}{place.repo_id}@{commit}", rest

    def _resolved(self) -> tuple[Any, str]:
        try:
            place = self._fs.resolve_path(self.path)
        except FileNotFoundError:
            self._fs.invalidate_cache()  # or it would never ask again
            raise
        commits, key = self.storage.commits, f"{place.repo_type}/{place.repo_id}@{place.revision}"
        if key not in commits:
            api: Any = HfApi(endpoint=self._fs.endpoint, token=self._fs.token)
            about = api.repo_info(
                place.repo_id, revision=place.revision, repo_type=place.repo_type, expand=["sha"]
            )
            commits.setdefault(key, str(about.sha))
        return place, commits[key]
