"""The arguments that ask for a disk cache. This module does without fsspec."""

import os
from typing import Any

from feedline import _native
from feedline._base import arguments as check
from feedline._io.files import fixed_folder, path_name


def checked_cache(folder: Any, limit: int | None) -> tuple[str | None, int | None]:
    """`disk_cache` and `disk_cache_limit`."""
    limit = check.optional_integer("disk_cache_limit", limit, 1)
    if folder is None:
        if limit is not None:
            raise ValueError("disk_cache_limit needs disk_cache, the folder that it limits")
    elif not (name := path_name("disk_cache", folder)) or "://" in name or "\0" in name:
        raise ValueError("disk_cache must be the path of a folder on this machine")
    return fixed_folder("disk_cache", folder), limit


def cache_in(folder: str | None, limit: int | None = None) -> _native.DiskCache | None:
    """Touches no file. `folder` may hold anything else, and other users' caches."""
    if folder is None:
        return None
    return _native.DiskCache(os.path.join(folder, f"feedline-{os.geteuid()}"), limit)
