"""Indexing files that are read at random, and where the indexes are cached."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from feedline import _native
from feedline._base.digest import hex_digest
from feedline._base.sharing import shared
from feedline._io.files import Match, storage_of
from feedline._io.storage import Storage

T = TypeVar("T")
Result = TypeVar("Result")

_INDEXING_THREADS = 16  # they mostly wait for the disk
_PROGRESS_AFTER_S = 2.0


def cached_indexes(
    index: Callable[[str, str, Storage | None], _native.ExtentIndex],
    files: Sequence[Match],
    cache_dir: str | None,
    suffix: str,
) -> list[_native.ExtentIndex]:
    """Calls `index(path, cache_path, storage)` for each. `suffix` keeps the formats apart."""
    if cache_dir is None:
        cache_dir = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "feedline")
    folder = os.path.expanduser(cache_dir)
    with contextlib.suppress(OSError):  # without a cache, every start scans the files
        os.makedirs(folder, exist_ok=True)
    storage = storage_of(files)

    def cached(file: Match) -> _native.ExtentIndex:
        return index(file.name, os.path.join(folder, _cache_name(file) + suffix), storage)

    return shared(lambda: index_each(cached, files), id(files), folder, suffix)


def index_each(index: Callable[[T], Result], files: Sequence[T]) -> list[Result]:
    """Works on several files at once, and reports its progress if that takes long."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(_INDEXING_THREADS)
    try:
        return list(_with_progress(pool.map(index, files), len(files)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _cache_name(file: Match) -> str:
    identity = file.place if file.is_url else os.path.realpath(file.place)
    return hex_digest(os.fsencode(identity), 32)


def _with_progress(results: Iterator[T], total: int) -> Iterator[T]:
    """Reports on standard error every few seconds, in whole lines, which suit a log too."""
    due = time.monotonic() + _PROGRESS_AFTER_S
    for done, result in enumerate(results, 1):
        if time.monotonic() >= due:
            print(f"feedline: indexed {done} of {total} files", file=sys.stderr, flush=True)
            due = time.monotonic() + _PROGRESS_AFTER_S
        yield result
