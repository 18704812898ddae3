"""What pyarrow needs to decode the core's own open files, and to hand their rows back.

So they share the budget of descriptors, and behind a URL they are retried like any other file.
"""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from feedline import _native, errors

try:
    import pyarrow as pa
except ImportError as missing:
    raise ImportError("Parquet and Arrow files need pyarrow: pip install pyarrow") from missing

# Each piece costs a call into Python, and each read too.
_PIECE_BYTES = 2 << 20
_LOCAL_READ_BYTES, _REMOTE_READ_BYTES, _LEAST_BYTES = 1 << 20, 8 << 20, 64 << 10

# pyarrow tells these only in words.
_LACKS_FEATURE = re.compile(r"crypt|not (yet )?(implemented|built)|support for codec", re.I)
_FAILED_SIZE = re.compile(r"alloc of size (\d+)|overflow|too large")
_IMPOSSIBLE_BYTES = 1 << 35  # for one buffer of a batch


class Piece(NamedTuple):
    """Consecutive rows of a file, as the core takes them."""

    rows: Any  # a pyarrow.RecordBatch
    first_row: int
    bytes: int
    decoder_bytes: int


class Seekable(io.RawIOBase):
    """An open file of the core, as pyarrow wants it."""

    def __init__(self, file: _native.OpenFile) -> None:
        size = file.size()
        if size is None:
            raise errors.InvalidArgumentError("a pipe cannot be read as Parquet or Arrow")
        self.size = size
        self.limit = max(file.buffer_limit(), _LEAST_BYTES)
        self.read_bytes = min(
            _REMOTE_READ_BYTES if file.is_remote() else _LOCAL_READ_BYTES, self.limit
        )
        file.limit_buffers(0)  # reading ahead would fetch the columns that are not selected
        self.piece_bytes = min(_PIECE_BYTES, self.limit)
        self.opened = file
        self._position = 0

    def at(self, offset: int, size: int) -> bytes:
        count = min(size, self.size - offset)
        return self.opened.read(offset, count) if offset >= 0 and count > 0 else b""

    def read(self, size: int | None = -1) -> bytes:
        data = self.at(self._position, self.size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextlib.contextmanager
def decoding(what: str = "the file", path: str | None = None) -> Iterator[None]:
    """Turns pyarrow's errors into feedline's."""
    try:
        yield
    except MemoryError as error:
        size = _FAILED_SIZE.search(str(error))
        if not size or int(size[1] or _IMPOSSIBLE_BYTES) < _IMPOSSIBLE_BYTES:
            raise
        raise errors.DataLossError(
            f"{what} is damaged: it has an impossible length ({error})", path=path
        ) from None
    except errors.Error as error:
        error.path = error.path or path
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).strip()
        if isinstance(error, pa.ArrowNotImplementedError) or _LACKS_FEATURE.search(reason):
            raise errors.InvalidArgumentError(
                f"pyarrow cannot read {what}: {reason}", path=path
            ) from None
        raise errors.DataLossError(f"{what} is damaged: {reason}", path=path) from None
