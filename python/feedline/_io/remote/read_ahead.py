"""Hides a store's latency by fetching several large blocks ahead of a sequential reader."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future

from feedline._base.background import in_background

Fetch = Callable[[int, int], bytes]

BLOCK_BYTES = 4 << 20
# Blocks are shared out among the files that are being read ahead: 8 for a few, 2 for many.
BLOCKS_FOR_ALL_FILES = 32
FEWEST_BLOCKS, MOST_BLOCKS = 2, 8
# This much read without a gap is no longer a single record that was picked at random.
SEQUENTIAL_BYTES = 128 << 10
# Files that were given no share of a budget, as those of a `TFRecordArray`, stay open for good.
# So only the few that were read last keep their blocks, and small ones.
MOST_UNCOUNTED_FILES = 4
UNCOUNTED_BYTES = 8 << 20

_active: "weakref.WeakSet[ReadAhead]" = weakref.WeakSet()
_uncounted: "weakref.WeakKeyDictionary[ReadAhead, float]" = weakref.WeakKeyDictionary()


class ReadAhead:
    """The blocks in flight or in hand for one file. Safe on several threads."""

    def __init__(self, file_size: int, limit: int | None = None) -> None:
        self._is_counted = limit is not None
        self._is_off = limit == 0  # for a reader that asks for just what it needs
        held = UNCOUNTED_BYTES if limit is None else limit
        # A block takes its size once more while it arrives.
        self._block_bytes = max(min(BLOCK_BYTES, held // (2 * FEWEST_BLOCKS)), 1 << 12)
        self._most_blocks = max(min(MOST_BLOCKS, held // (2 * self._block_bytes)), 1)
        self._file_size = file_size
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._blocks: dict[int, Future[bytes]] = {}
        self._run = range(0)  # the bytes that were last read without a gap

    def read(self, start: int, end: int, fetch: Fetch) -> bytes | memoryview:
        """The bytes from `start` to `end`, or to the end of their block."""
        index, skip = divmod(start, self._block_bytes)
        if self._is_off or self._pid != os.getpid():  # After a fork, the threads are gone.
            return fetch(start, end)
        with self._lock:
            is_sequential = self._is_sequential(start, end)
            if is_sequential:
                self._move_to(index, fetch)
            block = self._blocks.get(index)
            if block is not None:
                end = min(end, (index + 1) * self._block_bytes)
            self._run = range(self._run.start if start == self._run.stop else start, end)
        if is_sequential and not self._is_counted:
            self._displace_others()
        if block is None:
            return fetch(start, end)
        if block.exception() is not None:
            self.clear()  # A later read gets a new try.
        return memoryview(block.result())[skip : skip + end - start]

    def clear(self) -> None:
        """Forgets all blocks. Those in flight are dropped when they arrive."""
        if self._pid == os.getpid():
            with self._lock:
                self._blocks = {}
                _active.discard(self)
                _uncounted.pop(self, None)

    def _displace_others(self) -> None:
        _uncounted[self] = time.monotonic()
        files = [file for reference in _uncounted.keyrefs() if (file := reference())]
        files.sort(key=lambda file: _uncounted.get(file, 0.0))
        for file in files[:-MOST_UNCOUNTED_FILES]:
            file.clear()

    def _is_sequential(self, start: int, end: int) -> bool:
        if start == 0:
            return end >= min(SEQUENTIAL_BYTES, self._block_bytes)
        return start == self._run.stop and len(self._run) >= SEQUENTIAL_BYTES

    def _move_to(self, first: int, fetch: Fetch) -> None:
        _active.add(self)
        share = max(FEWEST_BLOCKS, BLOCKS_FOR_ALL_FILES // len(_active))
        self._blocks = {i: b for i, b in self._blocks.items() if 0 <= i - first < self._most_blocks}
        for index in range(first, first + min(self._most_blocks, share)):
            start = index * self._block_bytes
            if start < self._file_size and index not in self._blocks:
                end = min(start + self._block_bytes, self._file_size)
                self._blocks[index] = in_background(fetch, start, end)
