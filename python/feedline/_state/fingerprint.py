"""What a state knows of the data: enough to refuse other data, at a bounded cost."""

import contextlib
import os
import time
import zlib
from collections.abc import Callable, Sequence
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
    """Of the data of a stream, as it is when this is made."""

    def __init__(self, node: Node) -> None:
        sources = [one.stage for one in node.walk() if not one.inputs]
        self._lists = _distinct([source.files() for source in sources])
        self._files = [file for some in self._lists for file in some]
        is_few = len(self._files) <= _MOST_FILES_MEASURED
        self._sizes = [file.current_size() if is_few else file.size for file in self._files]
        self._sampled = _spread(range(len(self._files)), _SAMPLED_FILES)
        self._contents = [_sample(self._files[i], self._sizes[i]) for i in self._sampled]
        self._rows = [
            _checksum(source.rows_in_memory()) for source in _spread(sources, _SAMPLED_SOURCES)
        ]

    def saved(self) -> dict[str, Any]:
        deadline = time.monotonic() + _PATIENCE_S
        return {
            "files": len(self._files),
            "paths": self._paths(),
            "contents": [result(deadline) for result in self._contents],
            "rows": self._rows,
        }

    def other_files(self, saved: dict[str, Any]) -> str | None:
        paths = self._paths()
        return other_files(saved["files"], saved["paths"], self._files, paths)

    def other_contents(self, saved: dict[str, Any]) -> str | None:
        """Call it only if the files are the same."""
        own = self.saved()
        for index, was, now in zip(self._sampled, saved["contents"], own["contents"], strict=True):
            if None not in (was, now) and was != now:
                return f"the file '{self._files[index].base_name}' has other contents"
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
    sums = b"".join(_native.sample_checksum(column).to_bytes(4, "little") for column in columns)
    return f"{zlib.crc32(sums):08x}"


def _sample(file: Match, size: int) -> Callable[[float], str | None]:
    """Takes a deadline, and gives the checksum if that is known by then."""
    if not file.is_url or file.storage is None:
        checksum = _read_sample(file, size)
        return lambda _: checksum

    from concurrent.futures import wait

    from feedline._base.background import in_background

    samples = file.storage.samples
    if (file.name, size) not in samples:
        samples[file.name, size] = in_background(_read_sample, file, size)
    future = samples[file.name, size]
    return lambda deadline: (
        future.result() if wait([future], max(deadline - time.monotonic(), 0)).done else None
    )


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
