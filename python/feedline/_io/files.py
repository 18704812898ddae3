"""From paths, globs and URLs to the files that they name."""

import contextlib
import glob
import os
import stat
from collections.abc import Iterable
from typing import Any, NamedTuple

from feedline._base.text import without_credentials
from feedline.errors import NotFoundError

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Files = Path | Iterable[Path]


class Match(NamedTuple):
    name: str
    size: int

    def current_size(self) -> int:
        """For a local file that is still there, its size now."""
        with contextlib.suppress(OSError):
            return os.stat(self.name).st_size
        return self.size


def match_filenames_once(files: Files) -> list[str]:
    """The sorted names of the regular files that paths, globs or URLs match.

    Raises:
        NotFoundError: If one of them matches nothing.
    """
    return sorted((match.name for match in match_files(files)), key=os.fsencode)


def match_files(files: Files) -> list[Match]:
    """The matches of each pattern in turn, so that a list of names keeps its order."""
    several = isinstance(files, Iterable) and not isinstance(files, str | bytes)
    patterns = [path_name("files", one) for one in (files if several else [files])]  # type: ignore[union-attr]
    if not patterns:
        raise ValueError("files is empty")
    if isinstance(files, set | frozenset):  # its order differs between processes
        patterns.sort(key=os.fsencode)
    return [match for pattern in patterns for match in _match_or_raise(pattern)]


def path_name(argument: str, path: Any) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{argument} must be a path or a URL, got {type(path).__name__}")
    return os.fsdecode(path)


def _match_or_raise(pattern: str) -> list[Match]:
    if "://" in pattern:
        from feedline._io import remote

        matches = [Match(*found) for found in remote.match(pattern)]
    else:
        matches = _match_local(pattern) or _match_local(os.path.expanduser(pattern))
    if matches:
        return matches
    shown = without_credentials(pattern)
    advice = "; it is a folder, so add '/*'" if os.path.isdir(os.path.expanduser(pattern)) else ""
    raise NotFoundError(f"no file matches '{shown}'{advice}", path=shown)


def _match_local(pattern: str) -> list[Match]:
    if status := _status(pattern):  # a named pipe will do too
        return [] if stat.S_ISDIR(status.st_mode) else [Match(pattern, status.st_size)]
    # Nor is the name of an existing folder above it taken for a glob.
    folder = os.path.dirname(pattern)
    while folder != os.path.dirname(folder) and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    names = glob.glob(glob.escape(folder) + pattern[len(folder) :], recursive=True)
    return [
        Match(name, status.st_size)
        for name in sorted(set(names), key=os.fsencode)
        if (status := _status(name)) and stat.S_ISREG(status.st_mode)
    ]


def _status(name: str) -> os.stat_result | None:
    try:
        return os.stat(name)
    except OSError:
        return None
