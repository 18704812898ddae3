"""Hides a store's latency by fetching several large blocks ahead of a sequential reader."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError, Future

from feedline._io.remote import event_loop

Fetch = Callable[[int, int], Future[bytes]]

BLOCK_BYTES = 4 << 20
# Blocks are shared out among the files that are being read ahead: 8 for a few, 2 for many.
BLOCKS_FOR_ALL_FILES = 32
FEWEST_BLOCKS, MOST_BLOCKS = 2, 8
# This much read from a file in sequence is more than a look at its header.
SEQUENTIAL_BYTES = 128 << 10
# A file that is read at random counts as read in sequence after this many reads without a gap.
SEQUENTIAL_READS = 16
# What a file may hold if it was given no share of a budget.
DEFAULT_BYTES = 32 << 20
# Files that are read at random stay open for good, so only the last few keep their blocks.
MOST_RANDOM_FILES = 2

_active: "weakref.WeakSet[ReadAhead]" = weakref.WeakSet()
_last_random_reads: "weakref.WeakKeyDictionary[ReadAhead, float]" = weakref.WeakKeyDictionary()


class ReadAhead:
    """The blocks in flight or in hand for one file. Safe on several threads."""

    def __init__(self, file_size: int, limit: int = DEFAULT_BYTES, at_random: bool = False) -> None:
        self._at_random = at_random
        self._is_off = limit == 0  # for a reader that asks for just what it needs
        # A block takes its size once more while it arrives.
        self._block_bytes = max(min(BLOCK_BYTES, limit // (2 * FEWEST_BLOCKS)), 1 << 12)
        self._most_blocks = max(min(MOST_BLOCKS, limit // (2 * self._block_bytes)), 1)
        self._file_size = file_size
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._blocks: dict[int, Future[bytes]] = {}
        self._run = range(0)  # the bytes that were last read in sequence
        self._reads_in_run = 0

    def read(self, start: int, end: int, fetch: Fetch) -> bytes | memoryview:
        """The bytes from `start` to `end`, or to the end of their block."""
        index, skip = divmod(start, self._block_bytes)
        if self._is_off or self._pid != os.getpid():  # After a fork, no block would arrive.
            return event_loop.wait(fetch(start, end))
        with self._lock:
            if not self._continues_run(start):
                self._run, self._reads_in_run = range(start, start), 0
            is_sequential = self._is_sequential(start, end)
            if is_sequential:
                self._move_to(index, fetch)
            block = self._blocks.get(index)
            if block is not None:
                end = min(end, (index + 1) * self._block_bytes)
            self._run = range(self._run.start, end)
            self._reads_in_run += 1
        if is_sequential and self._at_random:
            self._displace_others()
        if block is not None:
            try:
                return memoryview(event_loop.wait(block))[skip : skip + end - start]
            except CancelledError:  # Another thread has dropped the block.
                pass
            except BaseException:
                self.clear()  # A later read gets a new try.
                raise
        return event_loop.wait(fetch(start, end))

    def clear(self) -> None:
        """Forgets all blocks, and cancels those in flight."""
        if self._pid == os.getpid():
            with self._lock:
                self._keep_only(range(0))
                _active.discard(self)
                _last_random_reads.pop(self, None)

    def _displace_others(self) -> None:
        _last_random_reads[self] = time.monotonic()
        files = [file for reference in _last_random_reads.keyrefs() if (file := reference())]
        files.sort(key=lambda file: _last_random_reads.get(file, 0.0))
        for file in files[:-MOST_RANDOM_FILES]:
            file.clear()

    def _continues_run(self, start: int) -> bool:
        """A reader that hops over less than a block is better served by blocks too."""
        gap = start - self._run.stop
        return gap == 0 if self._at_random else 0 <= gap < self._block_bytes

    def _is_sequential(self, start: int, end: int) -> bool:
        if self._at_random:
            return self._reads_in_run >= SEQUENTIAL_READS
        if start == 0:
            return end >= min(SEQUENTIAL_BYTES, self._block_bytes)
        return start - self._run.start >= SEQUENTIAL_BYTES

    def _move_to(self, first: int, fetch: Fetch) -> None:
        _active.add(self)
        share = max(FEWEST_BLOCKS, BLOCKS_FOR_ALL_FILES // len(_active))
        self._keep_only(range(first, first + self._most_blocks))
        for index in range(first, first + min(self._most_blocks, share)):
            start = index * self._block_bytes
            if start < self._file_size and index not in self._blocks:
                self._blocks[index] = fetch(start, min(start + self._block_bytes, self._file_size))

    def _keep_only(self, indexes: range) -> None:
        for index in [one for one in self._blocks if one not in indexes]:
            self._blocks.pop(index).cancel()
