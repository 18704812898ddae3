"""Finding remote files, and reading them in ranges."""

import contextlib
import glob
import itertools
from typing import Any

from feedline import errors
from feedline._io.remote.location import Location
from feedline._io.remote.read_ahead import ReadAhead

# What the various stores call the mark that changes with a file's content, best first.
_VERSION_FIELDS = ("ETag", "etag", "generation", "mtime", "Last-Modified", "modify", "created")


def match(pattern: str) -> list[tuple[str, int]]:
    """The sorted URLs and sizes of the regular files that a URL or a glob names."""
    location = Location(pattern)
    with contextlib.suppress(errors.NotFoundError):
        info = _look_up(location)
        if info["type"] == "file":
            return [(pattern, _size(info, location))]
    if not glob.has_magic(location.path):
        return []
    with contextlib.suppress(errors.NotFoundError):
        found = location.call("list files", lambda fs: _list(fs, location.path))
        files = {location.url_of(path): i for path, i in found.items() if i["type"] == "file"}
        return sorted((url, _listed_size(url, info)) for url, info in files.items())
    return []


def read_bytes(url: str) -> bytes:
    """The whole of a small file."""
    location = Location(url)
    return bytes(location.call("read", lambda fs: fs.cat_file(location.path)))


class RemoteFile:
    """One version of a remote file, which several threads may read at once.

    Attributes:
        size: Its length in bytes.
        version: Text that changes when the file does.
    """

    def __init__(self, url: str) -> None:
        self._location = Location(url)
        info = _look_up(self._location)
        if info["type"] != "file":
            raise errors.NotFoundError("this is a folder, not a file", path=self._location.name)
        self.size = _size(info, self._location)
        self.version = _version(info)
        self._arrivals = itertools.count()
        self._read_ahead = ReadAhead(self.size)

    def read(self, offset: int, size: int) -> bytes | memoryview:
        """At most `size` bytes from `offset`, and at least one unless the file ends there."""
        end = min(offset + size, self.size)
        return self._read_ahead.read(offset, end, self._fetch) if offset < end else b""

    def limit_read_ahead(self, size: int) -> None:
        """Holds about `size` bytes at most. Call it before the first read."""
        self._read_ahead = ReadAhead(self.size, size)

    def close(self) -> None:
        self._read_ahead.clear()

    def _fetch(self, start: int, end: int) -> bytes:
        try:
            data = self._location.call(
                f"read from byte {start}", lambda fs: self._fetch_once(fs, start, end)
            )
        except errors.Error:
            # A range past the end of a file that has shrunk fails in each store's own way.
            with contextlib.suppress(OSError):
                self._check_unchanged()
            raise
        # Asking after a range has arrived proves that it belongs with the earlier ones. The first
        # to arrive has none, which spares a round trip at the start of every file.
        if next(self._arrivals):
            self._check_unchanged()
        return data

    def _fetch_once(self, fs: Any, start: int, end: int) -> bytes:
        data: bytes = fs.cat_file(self._location.path, start=start, end=end)
        if len(data) > end - start:
            raise NotImplementedError("the server does not answer requests for a range of bytes")
        if len(data) < end - start:
            raise ConnectionError(f"got {len(data)} of {end - start} bytes")
        return data

    def _check_unchanged(self) -> None:
        info = _look_up(self._location)
        if (info["size"], _version(info)) != (self.size, self.version):
            raise errors.FailedPreconditionError(
                "the file changed while it was being read", path=self._location.name
            )


def _look_up(location: Location) -> dict[str, Any]:
    def fresh_info(fs: Any) -> dict[str, Any]:
        fs.invalidate_cache(location.path)
        return dict(fs.info(location.path))

    return location.call("open", fresh_info)


def _list(fs: Any, pattern: str) -> dict[str, dict[str, Any]]:
    fs.invalidate_cache()
    return dict(fs.glob(pattern, detail=True))


def _listed_size(url: str, info: dict[str, Any]) -> int:
    """An HTTP index page gives names alone."""
    return RemoteFile(url).size if info.get("size") is None else int(info["size"])


def _size(info: dict[str, Any], location: Location) -> int:
    if info.get("size") is None:
        raise errors.InvalidArgumentError("the server does not tell its size", path=location.name)
    return int(info["size"])


def _version(info: dict[str, Any]) -> str:
    return next((str(info[field]) for field in _VERSION_FIELDS if info.get(field)), "")
