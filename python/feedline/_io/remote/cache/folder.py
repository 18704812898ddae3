"""Adding blocks to a cache's folder, within its limit, beside other processes.

The folder holds one for each remote file, with that file's blocks. A block's name ends in its size,
so listings tell what all of them take. The file `ledger` spares those listings until it says that
the cache is full. It is raised before a block is made, so a killed process leaves it too high, and
never too low.
"""

import contextlib
import fcntl
import os
import re
import shutil
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from feedline import _native
from feedline._base.log import log_warning
from feedline._base.text import printable

PAUSE_SECONDS = 60.0  # after it was full or in trouble
LOCK_SECONDS = 10.0  # a process that holds the ledger for longer is taken to be stopped
_PAUSE_FOR_A_SECOND_OF_LISTING = 100
_PROTECTED_SECONDS = 24 * 3600
_SPARE_DIVISOR = 16  # eviction frees this part of the limit more than it must, to list seldom
_PAGE = 4096  # files and folders take whole ones
_LEDGER_DIGITS = 20

_KEY = re.compile(r"[0-9a-f]{32}")
_BLOCK = re.compile(r"\d+-(\d+)(\.part)?")


class _Entry(NamedTuple):
    """The folder of one remote file."""

    last_use: float
    key: str
    size: int


class CacheFolder:
    """One process's use of it. Safe on any number of threads.

    A source evicts only files that nobody has used since it was made. So data that is larger than
    the cache keeps a fixed part there, where evicting the oldest would leave no hit at all.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()  # `lockf` keeps out only other processes
        self._pauses: dict[tuple[float, int | None], float] = {}  # their ends, by source and limit
        self._has_warned = False

    def takes_blocks(self, source_made: float, limit: int | None) -> bool:
        """False for a while after `store` has failed."""
        return time.monotonic() >= self._pauses.get((source_made, limit), 0)

    def store(
        self,
        file: _native.CachedFile,
        blocks: Mapping[int, bytes],
        source_made: float,
        limit: int | None,
    ) -> bool:
        """Blocks, and raises no `OSError`. False if some of them were not kept."""
        began, names = time.monotonic(), {block: file.block_name(block) for block in blocks}
        try:
            with self._lock:
                if not self.takes_blocks(source_made, limit):
                    return False
                with self._ledger() as ledger:
                    count = self._reserve(ledger, file.key, [*names.values()], source_made, limit)
            for block in [*blocks][:count]:
                target = os.path.join(self.path, file.key, names[block])
                _write(target, blocks[block], file.checksums(block, blocks[block]))
            if count == len(blocks):
                return True
        except OSError as error:
            if isinstance(error, FileNotFoundError) and self._can_be_made():
                return False  # it was evicted or deleted meanwhile
            self._warn(error)
        pause = max(PAUSE_SECONDS, _PAUSE_FOR_A_SECOND_OF_LISTING * (time.monotonic() - began))
        self._pauses[source_made, limit] = time.monotonic() + pause
        return False

    def open_private(self, name: str) -> int:
        """Opens a file of the folder, and makes both if need be."""
        _make_folder(self.path)
        status = os.lstat(self.path)
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
            raise PermissionError("it is a link, or another user's")
        if status.st_mode & 0o077:
            os.chmod(self.path, 0o700)
        return _open(os.path.join(self.path, name), os.O_RDWR | os.O_CREAT)

    def _can_be_made(self) -> bool:
        with contextlib.suppress(OSError):
            _make_folder(self.path)
            return True
        return False

    def _warn(self, error: OSError) -> None:
        if not self._has_warned:
            self._has_warned = True
            text = f"cannot add to the disk cache {self.path}: {error.strerror or error}"
            log_warning(printable(f"{text}. What it lacks is read from the store"))

    @contextlib.contextmanager
    def _ledger(self) -> Iterator[int]:
        """Unlike `flock`, this lock is not handed down to a forked child."""
        ledger, deadline = self.open_private("ledger"), time.monotonic() + LOCK_SECONDS
        try:
            while not try_lock(ledger):
                if time.monotonic() > deadline:
                    raise TimeoutError("another process keeps it locked")
                time.sleep(0.001)
            yield ledger
        finally:
            os.close(ledger)

    def _reserve(
        self, ledger: int, key: str, names: list[str], source_made: float, limit: int | None
    ) -> int:
        """Makes an empty file for as many of `names` as fit, and returns how many."""
        folder, noted = os.path.join(self.path, key), os.pread(ledger, _LEDGER_DIGITS, 0)
        sizes = [_size_of(name) for name in names]
        sizes[0] += 0 if os.path.isdir(folder) else _PAGE
        used = int(noted) if len(noted) == _LEDGER_DIGITS and noted.isdigit() else None
        if used is None or used + sum(sizes) > self._limit(limit, used):
            entries = sorted(self._entries())
            used = _PAGE + sum(entry.size for entry in entries)
            limit = self._limit(limit, used)
            if (excess := used + sum(sizes) - limit) > 0:
                unused_since = max(source_made, time.time() - _PROTECTED_SECONDS)
                idle = [one for one in entries if one.last_use < unused_since and one.key != key]
                used -= self._evict(idle, excess + limit // _SPARE_DIVISOR)
            while sizes and used + sum(sizes) > limit:
                sizes.pop()
        os.pwrite(ledger, b"%0*d" % (_LEDGER_DIGITS, used + sum(sizes)), 0)
        if sizes:
            _make_folder(folder)
        for name in names[: len(sizes)]:
            os.close(_open(os.path.join(folder, f"{name}.part"), os.O_WRONLY | os.O_CREAT))
        return len(sizes)

    def _limit(self, given: int | None, used: int) -> int:
        """By default, half of what would be free without the cache."""
        return given or (shutil.disk_usage(self.path).free + used) // 2

    def _entries(self) -> Iterator[_Entry]:
        for key in filter(_KEY.fullmatch, os.listdir(self.path)):
            folder = os.path.join(self.path, key)
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                size = _PAGE + sum(map(_size_of, os.listdir(folder)))
                yield _Entry(os.lstat(folder).st_mtime, key, size)

    def _evict(self, entries: list[_Entry], wanted: int) -> int:
        """Returns the bytes that it has freed."""
        freed = 0
        for entry in entries:
            if freed >= wanted:
                break
            shutil.rmtree(folder := os.path.join(self.path, entry.key), ignore_errors=True)
            freed += 0 if os.path.lexists(folder) else entry.size
        return freed


def try_lock(descriptor: int, start: int = 0, length: int = 0) -> bool:
    """False if another process holds some of these bytes of the file; by default, all of them."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _size_of(name: str) -> int:
    block = _BLOCK.fullmatch(name)
    return -(-int(block[1]) // _PAGE) * _PAGE if block else 0


def _make_folder(path: str) -> None:
    try:
        os.makedirs(path, 0o700, exist_ok=True)
    except (FileExistsError, FileNotFoundError):  # as it also says if deleted between its steps
        os.makedirs(path, 0o700, exist_ok=True)


def _open(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _write(target: str, data: bytes, checksums: bytes) -> None:
    """Nothing is truncated, so two writers of one block do each other no harm."""
    part = f"{target}.part"
    try:
        with open(_open(part, os.O_WRONLY), "wb") as file:
            file.write(data)
            file.write(checksums)
        os.replace(part, target)
    except OSError:
        with contextlib.suppress(OSError):
            os.remove(part)
        raise
