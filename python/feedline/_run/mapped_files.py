"""Memory that is a view of a file, which another process can map rather than be sent."""

import bisect
import functools
import mmap
import os
import stat
from typing import Any, NamedTuple

from numpy.typing import NDArray

# Without it, the system would refuse a private map of a file that is larger than its memory.
_MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)


class File(NamedTuple):
    path: bytes
    inode: int

    def is_in_place(self) -> bool:
        try:
            status = os.stat(self.path)
        except OSError:
            return False
        return stat.S_ISREG(status.st_mode) and status.st_ino == self.inode

    def map(self) -> memoryview:
        with open(self.path, "rb") as file:
            if os.fstat(file.fileno()).st_ino != self.inode:
                raise FileNotFoundError(f"{os.fsdecode(self.path)} has been replaced")
            return map_privately(file.fileno())


class Extent(NamedTuple):
    file: File | None  # None for the file that this is written in
    start: int
    end: int


def map_privately(descriptor: int, size: int = 0) -> memoryview:
    """Processes share its pages until they write to them, which never changes the file."""
    return memoryview(mmap.mmap(descriptor, size, flags=mmap.MAP_PRIVATE | _MAP_NORESERVE))


class _Mapping(NamedTuple):
    start: int
    end: int
    offset: int
    file: File


class MappedFiles:
    """Those that this process has mapped, but for copy-on-write maps, which may differ from theirs.

    It goes by addresses, so it does not matter what made a view: NumPy, `mmap` or PyTorch.
    """

    def __init__(self) -> None:
        self._is_in_place = functools.cache(File.is_in_place)

    def find(self, array: NDArray[Any]) -> tuple[Extent, int] | None:
        """The bytes that `array` spans, and where its first element is among them."""
        if array.base is None or not self._mappings:
            return None
        first = array.__array_interface__["data"][0]
        reaches = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
        low = first + sum(reach for reach in reaches if reach < 0)
        high = first + sum(reach for reach in reaches if reach > 0) + array.itemsize
        index = bisect.bisect_right(self._mappings, low, key=lambda one: one.start)
        start, end, offset, file = self._mappings[index - 1]
        if not (start <= low and high <= end and self._is_in_place(file)):
            return None
        return Extent(file, offset + low - start, offset + high - start), first - low

    @functools.cached_property
    def _mappings(self) -> list[_Mapping]:
        mappings = []
        with open("/proc/self/maps", "rb") as lines:
            for line in lines:
                addresses, permissions, offset, _, inode, *path = line[:-1].split(maxsplit=5)
                if permissions.endswith(b"s") and path:
                    start, end = (int(address, 16) for address in addresses.split(b"-"))
                    file = File(path[0], int(inode))
                    mappings.append(_Mapping(start, end, int(offset, 16), file))
        return mappings
