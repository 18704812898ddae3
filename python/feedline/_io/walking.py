"""All the files below a folder."""

import os
from collections.abc import Callable, Iterator

from feedline._base.text import split_query
from feedline._io.files import Match, match_as_written
from feedline._io.patterns import expansions
from feedline._io.storage import Storage


def all_below(folder: str) -> str:
    """The glob that names the same files."""
    path, query = split_query(folder)
    return f"{path.rstrip('/')}/**/*{query}"


def files_below(pattern: str, storage: Storage, enters: Callable[[str], bool]) -> Iterator[Match]:
    """Of a folder or a glob of folders, sorted by name. A local folder is listed as it is reached.

    Args:
        enters: Whether the local subfolders of a name are wanted.
    """
    if not pattern:  # whose glob would start at the root
        return
    folder = pattern if os.path.isdir(pattern) else os.path.expanduser(pattern)
    if os.path.isdir(folder):
        yield from _walk(folder, None if os.path.isabs(folder) else storage, enters, ())
        return
    ((_, found),) = match_as_written([all_below(pattern)], storage)
    yield from found
    for name in () if found else expansions(pattern) or ():
        yield from files_below(name, storage, enters)


def _walk(
    folder: str, storage: Storage | None, enters: Callable[[str], bool], above: tuple[str, ...]
) -> Iterator[Match]:
    if (real := os.path.realpath(folder)) in above:  # a link that leads back up
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda one: os.fsencode(one.name) + b"/" * one.is_dir())
    for entry in entries:
        if entry.is_dir():
            if enters(entry.name):
                yield from _walk(entry.path, storage, enters, (*above, real))
        elif entry.is_file():
            yield Match(entry.path, entry.stat().st_size, storage=storage)
        elif entry.is_symlink():  # to nothing, which opening it will tell
            yield Match(entry.path, 0, storage=storage)
