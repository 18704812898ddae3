"""Hides a store's latency by fetching several large blocks ahead of a sequential reader."""

import os
import threading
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

_active: "weakref.WeakSet[ReadAhead]" = weakref.WeakSet()


class ReadAhead:
    """The blocks in flight or in hand for one file. Safe on several threads."""

    def __init__(self, file_size: int) -> None:
        self._file_size = file_size
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._blocks: dict[int, Future[bytes]] = {}
        self._run = range(0)  # the bytes that were last read without a gap

    def read(self, start: int, end: int, fetch: Fetch) -> bytes | memoryview:
        """The bytes from `start` to `end`, or to the end of their block."""
        index, skip = divmod(start, BLOCK_BYTES)
        if self._pid != os.getpid():  # The threads and the lock stayed in the parent.
            return fetch(start, end)
        with self._lock:
            is_sequential = self._is_sequential(start, end)
            if is_sequential:
                self._move_to(index, fetch)
            block = self._blocks.get(index)
            if block is not None:
                end = min(end, (index + 1) * BLOCK_BYTES)
            self._run = range(self._run.start if start == self._run.stop else start, end)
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

    def _is_sequential(self, start: int, end: int) -> bool:
        if start == 0:
            return end >= SEQUENTIAL_BYTES
        return start == self._run.stop and len(self._run) >= SEQUENTIAL_BYTES

    def _move_to(self, first: int, fetch: Fetch) -> None:
        _active.add(self)
        share = BLOCKS_FOR_ALL_FILES // len(_active)
        self._blocks = {i: b for i, b in self._blocks.items() if 0 <= i - first < MOST_BLOCKS}
        for index in range(first, first + max(FEWEST_BLOCKS, min(MOST_BLOCKS, share))):
            start = index * BLOCK_BYTES
            if start < self._file_size and index not in self._blocks:
                end = min(start + BLOCK_BYTES, self._file_size)
                self._blocks[index] = in_background(fetch, start, end)
