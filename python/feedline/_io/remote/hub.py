"""The Hugging Face Hub, whose quota for look-ups is small.

A source reads a repository at one commit. Listings of a commit never change, so the driver's cache
answers all look-ups in a folder but the first.
"""

import os
from typing import Any

from huggingface_hub import HfApi, constants, hf_hub_url
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    http_backoff,
)

from feedline._io.remote import chains, patience
from feedline._io.remote.event_loop import in_thread
from feedline._io.remote.location import Info, Version
from feedline._io.remote.stores import PinningStore

_file_systems: dict[tuple[int, str], Any] = {}  # by process and options


class Hub(PinningStore):
    version_fields = ("blob_id",)
    access_hint = (
        "A private or gated repository needs HF_TOKEN, or storage_options={'token': ...}. "
        "For a public one, pass storage_options={'token': False} for anonymous access"
    )

    def _connect(self) -> tuple[Any, str]:
        # fsspec would make one for each thread, each with listings of its own.
        fs, path = chains.connect(self.url, **self._storage.options)
        return _file_systems.setdefault((os.getpid(), repr(fs.storage_options)), fs), path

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
        return await in_thread(self._download, start, end)

    def _download(self, start: int, end: int) -> bytes:
        """The driver's own files would read 5 MB further, and cannot be given a timeout."""
        place, commit = self._resolved()
        url = hf_hub_url(
            place.repo_id,
            place.path_in_repo,
            repo_type=place.repo_type,
            revision=commit,
            endpoint=self._fs.endpoint,
        )
        response = http_backoff(
            "GET",
            url,
            headers={**build_hf_headers(token=self._fs.token), "Range": f"bytes={start}-{end - 1}"},
            timeout=patience.STALL_SECONDS,
            retry_on_exceptions=(),
            retry_on_status_codes=429,  # the library knows when the quota is renewed
        )
        hf_raise_for_status(response)
        return response.content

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
        commits, key = self._storage.commits, f"{place.repo_type}/{place.repo_id}@{place.revision}"
        if key not in commits:
            api: Any = HfApi(endpoint=self._fs.endpoint, token=self._fs.token)
            about = api.repo_info(
                place.repo_id, revision=place.revision, repo_type=place.repo_type, expand=["sha"]
            )
            commits.setdefault(key, str(about.sha))
        return place, commits[key]
