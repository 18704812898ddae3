"""What a state knows of the data: enough to refuse other data, at a bounded cost."""

import contextlib
import os
import zlib
from collections.abc import Sequence
from typing import Any, TypeVar

from feedline import _native
from feedline._io.files import Match, below_common_folder
from feedline._plan.node import Node
from feedline.errors import Error

T = TypeVar("T")

_FILE_GROUPS = 32  # the files are summed up in this many checksums, however many there are
_MOST_FILES_MEASURED = 10_000  # beyond that, the sizes are those that the listing gave
_SAMPLED_FILES = 8
_SAMPLED_SOURCES = 8
_PIECE_BYTES = 1024  # from the start, the middle and the end of a file
_PATIENCE_S = 5.0  # for a store; a state must be had even when that is down


class Fingerprint:
    """Of the data of a stream, as it is when this is made; but a store is sampled later."""

    def __init__(self, node: Node) -> None:
        sources = [one.stage for one in node.walk() if not one.inputs]
        self._lists = _distinct([source.files() for source in sources])
        self._files = [file for some in self._lists for file in some]
        is_few = len(self._files) <= _MOST_FILES_MEASURED
        self._sizes = [file.current_size() if is_few else file.size for file in self._files]
        self._sampled = _spread(list(zip(self._files, self._sizes, strict=True)), _SAMPLED_FILES)
        self._local = {one: _read_sample(*one) for one in self._sampled if not one[0].is_url}
        self._rows = [
            _checksum(source.rows_in_memory()) for source in _spread(sources, _SAMPLED_SOURCES)
        ]

    def saved(self) -> dict[str, Any]:
        contents = dict(self._local)
        if remote := [one for one in self._sampled if one not in contents]:
            with contextlib.suppress(ImportError, RuntimeError):  # as while Python exits
                contents.update(zip(remote, _sample_of_store(remote), strict=True))
        return {
            "files": len(self._files),
            "paths": self._paths(),
            "contents": list(map(contents.get, self._sampled)),
            "rows": self._rows,
        }

    def unseen(self, saved: dict[str, Any]) -> str | None:
        """A file that this machine cannot find or read, but the one that had `saved` could."""
        local = [file for file in _spread(self._files, _MOST_FILES_MEASURED) if not file.is_url]
        missing = [file for file in local if not os.path.exists(file.place)]
        samples = zip(self._sampled, saved["contents"], self.saved()["contents"], strict=True)
        missing += [
            file for (file, _), was, now in samples if was and now is None and not file.is_url
        ]
        return f"it cannot read {missing[0].place}" if missing else None

    def other_files(self, saved: dict[str, Any]) -> str | None:
        paths = self._paths()
        return other_files(saved["files"], saved["paths"], self._files, paths)

    def other_contents(self, saved: dict[str, Any]) -> str | None:
        """Call it only if the files are the same."""
        own = self.saved()
        for (file, _), was, now in zip(
            self._sampled, saved["contents"], own["contents"], strict=True
        ):
            if None not in (was, now) and was != now:
                return f"the file '{file.base_name}' has other contents"
        if saved["rows"] != own["rows"]:
            return "its rows had other contents, or another order"
        return None

    def _paths(self) -> list[str]:
        paths = [path for some in self._lists for path in below_common_folder(some)]
        return checksums([f"{path}/{size}/" for path, size in zip(paths, self._sizes, strict=True)])


def checksums(listing: Sequence[str]) -> list[str]:
    """One for each run of files."""
    return [f"{zlib.crc32(os.fsencode(''.join(group))):08x}" for group in _groups(listing)]


def other_files(count: int, saved: list[str], files: Sequence[Match], own: list[str]) -> str | None:
    """How `files`, whose checksums are `own`, differ from the `count` that had `saved`."""
    if count != len(files):
        return f"it read {count} files, and this one reads {len(files)}"
    for was, now, group in zip(saved, own, _groups(files), strict=True):
        if was != now:
            first, last = group[0].base_name, group[-1].base_name
            which = (
                f"the file '{first}'" if len(group) == 1 else f"a file from '{first}' to '{last}'"
            )
            return f"{which} differs from the one it read in name, size or order"
    return None


def _groups(items: Sequence[T]) -> list[Sequence[T]]:
    size = max(-(-len(items) // _FILE_GROUPS), 1)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _distinct(lists: list[Sequence[Match]]) -> list[Sequence[Match]]:
    """Each lane has the same, and as a rule the same object."""
    objects = {id(some): some for some in lists if some}.values()
    if len(objects) < 2:
        return list(objects)
    return list({tuple(file.place for file in some): some for some in objects}.values())


def _spread(items: Sequence[T], most: int) -> Sequence[T]:
    if len(items) <= most:
        return items
    return [items[i * (len(items) - 1) // (most - 1)] for i in range(most)]


def _checksum(columns: Sequence[_native.RowSet]) -> str:
    """The same for a dict of columns in any order."""
    return f"{sum(map(_native.sample_checksum, columns)) % 2**32:08x}"


def _sample_of_store(files: Sequence[tuple[Match, int]]) -> list[str | None]:
    """Asked for only once a state is, since a run without one should make no further requests."""
    from concurrent.futures import wait

    from feedline._base.background import in_background

    futures = []
    for file, size in files:
        samples = file.storage.samples if file.storage else {}
        if (file.name, size) not in samples:
            samples[file.name, size] = in_background(_read_sample, file, size)
        futures.append(samples[file.name, size])
    done = wait(futures, _PATIENCE_S).done
    return [future.result() if future in done else None for future in futures]


def _read_sample(file: Match, size: int) -> str | None:
    """None if it cannot be read, which the feed will tell in its turn."""
    if size == 0:  # as a pipe's is, which must not be opened
        return None
    piece = min(size, _PIECE_BYTES)
    with contextlib.suppress(Error, OSError):
        opened = _native.OpenFile(file.name, file.storage)
        opened.limit_buffers(piece)
        starts = sorted({0, (size - piece) // 2, size - piece})
        return f"{zlib.crc32(b''.join(opened.read(start, piece) for start in starts)):08x}"
    return None
