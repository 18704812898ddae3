"""Writing a remote file so that it appears whole or not at all."""

import contextlib
import posixpath
import tempfile
import uuid
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from feedline import errors
from feedline._io.remote import event_loop
from feedline._io.remote.drivers import locate
from feedline._io.storage import Storage


def local_path(url: str, storage: Storage | None) -> str:
    """Where `file://` leads, which the core then writes like any path. Empty for other stores."""
    if url.partition("://")[0].rpartition("::")[2] not in LocalFileSystem.protocol:
        return ""
    location = locate(url, storage)

    def prepared(fs: Any) -> str:
        _refuse_folder(fs, location.path)
        if getattr(fs, "auto_mkdir", False):
            fs.makedirs(posixpath.dirname(location.path), exist_ok=True)
        return location.path

    return event_loop.run(location.call("write", prepared))


def names_beside(url: str, storage: Storage) -> list[str]:
    """The base names of what lies in the same folder. Empty if the store cannot be listed."""
    location = locate(url, storage)

    def listed(fs: Any) -> list[str]:
        fs.invalidate_cache()
        return list(map(posixpath.basename, fs.ls(posixpath.dirname(location.path), detail=False)))

    with contextlib.suppress(errors.NotFoundError, errors.InvalidArgumentError, PermissionError):
        return event_loop.run(location.call("list files", listed))
    return []


def remove_beside(url: str, name: str, storage: Storage) -> None:
    """Removes the file of this base name from the same folder, if it is there."""
    location = locate(url, storage)

    def remove(fs: Any) -> None:
        fs.rm_file(posixpath.join(posixpath.dirname(location.path), name))

    with contextlib.suppress(errors.NotFoundError):
        event_loop.run(location.call(f"remove {name}", remove))


class RemoteSink:
    """Gathers the bytes in a temporary local file, so that a failed upload can be repeated."""

    def __init__(self, url: str, storage: Storage | None) -> None:
        self._location = locate(url, storage)
        event_loop.run(
            self._location.call("write", lambda fs: _refuse_folder(fs, self._location.path))
        )
        self._spool = tempfile.NamedTemporaryFile(prefix="feedline-")  # noqa: SIM115

    def write(self, data: bytes) -> None:
        self._spool.write(data)

    def commit(self) -> None:
        """Uploads the file."""
        with self._spool:
            self._spool.flush()
            event_loop.run(self._location.call("write", self._upload))

    def abort(self) -> None:
        """Leaves the target as it was."""
        self._spool.close()

    def _upload(self, fs: Any) -> None:
        target = self._location.path
        if fs.async_impl:  # An object store, which shows an object only once it is complete.
            fs.put_file(self._spool.name, target)
            return
        folder, name = posixpath.split(target)
        partial = posixpath.join(folder, f".{name}.{uuid.uuid4().hex}.tmp")
        try:
            fs.put_file(self._spool.name, partial)
            if type(fs).mv is AbstractFileSystem.mv:  # which would take the names for globs
                fs.cp_file(partial, target)
                fs.rm_file(partial)
            else:
                fs.mv(partial, target)
        except BaseException:
            with contextlib.suppress(Exception):
                fs.rm_file(partial)
            raise


def _refuse_folder(fs: Any, path: str) -> None:
    # `mv` would put the file into it, under its hidden name.
    if not fs.async_impl and fs.isdir(path):
        raise IsADirectoryError("it is a folder")
