"""A URL as fsspec sees it, and calls on it that are retried and fail without credentials."""

import errno
import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast
from urllib.parse import unquote

from feedline import errors
from feedline._base.text import credentials_in, without_credentials

try:
    from fsspec.core import url_to_fs
except ImportError as missing:
    raise ImportError("URLs need fsspec: pip install fsspec") from missing

T = TypeVar("T")

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.1

_PERMANENT = (
    FileNotFoundError,
    PermissionError,
    IsADirectoryError,
    NotImplementedError,
    ValueError,
)
_URL = re.compile(r"\w+://\S+")


class Location:
    """One URL. It may be used from any thread, and after a fork."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.name = without_credentials(url)
        self._pid = os.getpid()
        self._fs, self.path = self._attempt("open", lambda: url_to_fs(url))

    def call(self, action: str, fn: Callable[[Any], T]) -> T:
        """Returns `fn(file_system)`, which must be safe to repeat. `action` is for the error."""
        return self._attempt(action, lambda: fn(self._file_system()))

    def url_of(self, path: str) -> str:
        """The URL of another path in the same store, with this one's host and credentials."""
        before, found, after = self.url.partition(self.path)
        return before + path + after if found else str(self._fs.unstrip_protocol(path))

    def _file_system(self) -> Any:
        # Asynchronous file systems belong to a process, and blocking ones to a thread.
        if self._fs.async_impl and self._pid == os.getpid():
            return self._fs
        return url_to_fs(self.url)[0]

    def _attempt(self, action: str, fn: Callable[[], T]) -> T:
        for attempt in range(ATTEMPTS):
            if attempt:
                time.sleep(FIRST_PAUSE_SECONDS * 3 ** (attempt - 1))
            try:
                return fn()
            except (errors.Error, ImportError, MemoryError):
                raise
            except Exception as error:
                cause = _real_cause(error)
            if isinstance(cause, _PERMANENT):
                break
        # Raised out here so that the cause, which may quote the URL, is not chained to it.
        raise self._translate(action, cause)

    def _translate(self, action: str, cause: BaseException) -> errors.Error:
        if isinstance(cause, FileNotFoundError):
            return errors.NotFoundError(f"cannot {action}: no such file or folder", path=self.name)
        reason = f"{type(cause).__name__}: {self._scrub(str(cause))}"
        if isinstance(cause, PermissionError):
            return self._os_error(errors._PermissionError, errno.EACCES, f"{action}: {reason}")
        if isinstance(cause, _PERMANENT):
            return errors.InvalidArgumentError(f"cannot {action}: {reason}", path=self.name)
        return self._os_error(
            errors._SystemError, errno.EIO, f"{action} in {ATTEMPTS} tries: {reason}"
        )

    def _os_error(self, kind: Any, number: int, failure: str) -> errors.Error:
        error = kind(f"cannot {failure}", path=self.name)
        error.errno = number
        return cast(errors.Error, error)

    def _scrub(self, text: str) -> str:
        text = _URL.sub(lambda url: without_credentials(url[0]), text)
        for secret in credentials_in(self.url):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def _real_cause(error: Exception) -> BaseException:
    """Looks behind HTTP's errors: fsspec reports even a refused connection as a missing file."""
    cause = error.__cause__ if isinstance(error, FileNotFoundError) else error
    status = getattr(cause, "status", None)
    if status in (401, 403):
        return PermissionError(f"HTTP status {status}")
    from_http = type(cause).__module__.startswith("aiohttp")
    return cause if cause is not None and from_http and status != 404 else error
