"""The shards that an earlier writer has left under a prefix."""

import contextlib
import os
import re
from collections.abc import Iterable

from feedline._io.storage import Storage


class ShardSet:
    """The files named `prefix-00000` or `prefix-00000-of-00010`, whatever their numbers."""

    def __init__(self, prefix: str, storage: Storage) -> None:
        self._first = f"{prefix}-00000"
        self._storage = storage
        self._form = re.compile(re.escape(os.path.basename(prefix)) + r"-\d{5}(-of-\d{5})?")
        self._folder = os.path.join(storage.folder, os.path.dirname(prefix))

    def base_names(self) -> list[str]:
        return sorted(filter(self._form.fullmatch, self._names_in_folder()))

    def remove_all_but(self, paths: Iterable[str]) -> None:
        for name in sorted(set(self.base_names()) - set(map(os.path.basename, paths))):
            self._remove(name)

    def _names_in_folder(self) -> list[str]:
        if "://" in self._first:
            from feedline._io import remote

            return remote.names_beside(self._first, self._storage)
        with contextlib.suppress(OSError), os.scandir(self._folder or ".") as entries:
            return [entry.name for entry in entries if not entry.is_dir()]
        return []  # writing will name the fault

    def _remove(self, name: str) -> None:
        if "://" in self._first:
            from feedline._io import remote

            return remote.remove_beside(self._first, name, self._storage)
        with contextlib.suppress(FileNotFoundError):
            os.remove(os.path.join(self._folder, name))
