"""Where the names of one source or writer lead. This module does without fsspec."""

import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

StorageOptions = Mapping[str, Any] | None


def current_folder() -> str:
    with contextlib.suppress(FileNotFoundError):  # it may have been removed
        return os.getcwd()
    return ""


class Storage:
    """Travels beside names, so that they stay as they were given, and none ever holds a key.

    Attributes:
        options: For fsspec.
        folder: Where relative paths start.
        made: The time at which the source was made. It evicts from a disk cache what is older.
        commits: The commit at which each Hugging Face repository is read, once that is known.
        others: The storage of the names that came from another source, as after a `mix` of names.
        open_files: Those that are read at random, by process, URL, size and version.
        samples: For each URL and size, the future checksum of some of its contents.
    """

    def __init__(self, options: StorageOptions = None, folder: str | None = None) -> None:
        if not isinstance(options, Mapping | None):  # the value is not shown: it may be a key
            raise TypeError(f"storage_options must be a dict, got {type(options).__name__}")
        self.options = dict(options or {})
        if not all(isinstance(name, str) for name in self.options):
            raise TypeError("the keys of storage_options must be strings")
        self.folder = current_folder() if folder is None else folder
        self.made = time.time()
        self.commits: dict[str, str] = {}
        self.others: dict[str, Storage] = {}
        self.open_files: dict[tuple[int, str, int, str], Any] = {}
        self.samples: dict[tuple[str, int], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "open_files": {}, "samples": {}}
