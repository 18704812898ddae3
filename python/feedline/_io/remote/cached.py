"""`simplecache::` and `filecache::`, which download a whole file at its first read."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

from fsspec.utils import tokenize

from feedline import _native
from feedline._io.remote.event_loop import in_thread
from feedline._io.remote.location import Info, Location, Version

_connections: dict[str, tuple[Any, str]] = {}


class Cached(Location):
    notices_stalls = True  # or rather, a download may take any time

    _copy: str | None = None  # the local file, once it is known to be whole

    def _connect(self) -> tuple[Any, str]:
        # fsspec would make one for each thread, each with a temporary folder of its own.
        key = tokenize(os.getpid(), self.url, self._storage.options)
        return _connections.get(key) or _connections.setdefault(key, super()._connect())

    def _file_system(self) -> Any:
        return self._fs

    def _info(self) -> Info:
        self._fs.fs.invalidate_cache(self.path)  # `filecache` itself would list the folder
        return dict(self._fs.fs.info(self.path))

    async def _fetch(self, version: Version, start: int, end: int) -> bytes:
        return await in_thread(self._read_copy, version, start, end)

    def _read_copy(self, version: Version, start: int, end: int) -> bytes:
        if self._copy is None or not os.path.exists(self._copy):
            # A download shows in the cache before it is whole, so other threads and ranks wait.
            with _native.FileLock(self._beside_copy(".lock")):
                self._copy = self._copy_of(version)
        with open(self._copy, "rb") as file:
            file.seek(start)
            return file.read(end - start)

    def _copy_of(self, version: Version) -> str:
        mark = Path(self._beside_copy(".version"))
        is_stale = mark.exists() and mark.read_text() != version.mark
        if os.path.getsize(copy := self._download()) != version.size or is_stale:
            os.remove(copy)
            copy = self._download()
        with contextlib.suppress(OSError):  # the cache may be another user's
            mark.write_text(version.mark)
        return copy

    def _download(self) -> str:
        """Does nothing if the cache has the file."""
        with self._fs.open(self.path, "rb") as file:
            return str(file.name)

    def _beside_copy(self, suffix: str) -> str:
        name = f".{hashlib.sha256(self.path.encode()).hexdigest()}{suffix}"
        return os.path.join(self._fs.storage[-1], name)
