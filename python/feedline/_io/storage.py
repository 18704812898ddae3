"""The `storage_options` of one source or writer. This module does without fsspec."""

from collections.abc import Mapping
from typing import Any

StorageOptions = Mapping[str, Any] | None


class Storage:
    """Travels beside the names of remote files, so that no name ever holds a key.

    Attributes:
        options: For fsspec.
        commits: The commit at which each Hugging Face repository is read, once that is known.
        others: The storage of the URLs that came from another source, as after a `mix` of names.
        open_files: Those that are read at random, by process, URL, size and version.
    """

    def __init__(self, options: StorageOptions = None) -> None:
        if not isinstance(options, Mapping | None):  # the value is not shown: it may be a key
            raise TypeError(f"storage_options must be a dict, got {type(options).__name__}")
        self.options = dict(options or {})
        if not all(isinstance(name, str) for name in self.options):
            raise TypeError("the keys of storage_options must be strings")
        self.commits: dict[str, str] = {}
        self.others: dict[str, Storage] = {}
        self.open_files: dict[tuple[int, str, int, str], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "open_files": {}}
