"""Writing a remote file so that it appears whole or not at all."""

import contextlib
import posixpath
import tempfile
import uuid
from typing import Any

from feedline._io.remote import event_loop
from feedline._io.remote.drivers import locate
from feedline._io.storage import Storage


class RemoteSink:
    """Gathers the bytes in a temporary local file, so that a failed upload can be repeated."""

    def __init__(self, url: str, storage: Storage | None) -> None:
        self._location = locate(url, storage)
        event_loop.run(self._location.call("write", self._refuse_folder))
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

    def _refuse_folder(self, fs: Any) -> None:
        # `mv` would put the file into it, under its hidden name.
        if not fs.async_impl and fs.isdir(self._location.path):
            raise IsADirectoryError("it is a folder")

    def _upload(self, fs: Any) -> None:
        target = self._location.path
        if fs.async_impl:  # An object store, which shows an object only once it is complete.
            fs.put_file(self._spool.name, target)
            return
        folder, name = posixpath.split(target)
        partial = posixpath.join(folder, f".{name}.{uuid.uuid4().hex}.tmp")
        try:
            fs.put_file(self._spool.name, partial)
            fs.mv(partial, target)
        except BaseException:
            with contextlib.suppress(Exception):
                fs.rm_file(partial)
            raise
