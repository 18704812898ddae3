"""The open files that a forked worker inherits, which it would share with the others."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Iterator


def connections() -> set[int]:
    """The sockets and pipes that this process has open."""
    return {one for one, mode in _open_files() if stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)}


def unshare_positions() -> None:
    """Opens anew each file that is open for reading, or one worker's seek would move another's."""
    for descriptor, mode in _open_files():
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        if stat.S_ISREG(mode) and flags & os.O_ACCMODE == os.O_RDONLY:
            with contextlib.suppress(OSError):
                _reopen(descriptor, flags)


def _reopen(descriptor: int, flags: int) -> None:
    own = os.open(f"/proc/self/fd/{descriptor}", flags & ~os.O_NOFOLLOW)
    try:
        os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(own, descriptor, os.get_inheritable(descriptor))
    finally:
        os.close(own)


def _open_files() -> Iterator[tuple[int, int]]:
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            mode = os.fstat(descriptor).st_mode
        except OSError:  # it was that of the listing
            continue
        yield descriptor, mode
