"""Writing one TFRecord file."""

import warnings
from collections.abc import Mapping
from types import TracebackType
from typing import Any

from feedline import _arguments, _native
from feedline._files import Path, path_name
from feedline._text import without_credentials


class TFRecordWriter:
    """Writes records to a local file or a URL. Safe on several threads.

    The file appears, whole and synced, on `close`. An exception inside `with` leaves the target as
    it was.

    Args:
        compression: "gzip", "zlib", or None.
        atomic: If False, a local file is written in place, so that it can be read as it grows.
    """

    _open = False

    def __init__(self, path: Path, compression: str | None = None, *, atomic: bool = True) -> None:
        self._path = path_name("path", path)
        kind = _arguments.compression_name(compression, allow_auto=False)
        self._writer = _native.Writer(self._path, kind, bool(atomic))
        self._open = True

    def write(self, record: Any) -> None:
        """Writes bytes, a message such as an `Example`, or a dict of features as an Example.

        In a dict, bools and integers become int64 lists, and floats become float32 lists. Arrays
        are flattened, and the keys of nested dicts are joined by "/".
        """
        if isinstance(record, Mapping):
            self._writer.write_features(dict(record))
        else:
            self._writer.write(payload_of(record))

    def flush(self) -> None:
        """Hands what has been written to the operating system."""
        self._writer.flush()

    def close(self) -> None:
        """Finishes the file. May be repeated."""
        self._open = False
        self._writer.close()

    def __enter__(self) -> "TFRecordWriter":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        else:
            self._open = False
            self._writer.abandon()

    def __del__(self) -> None:
        # Nobody can tell a forgotten close from a crash halfway, so the file is not published.
        if self._open and self._writer.abandon():
            warnings.warn(
                f"{without_credentials(self._path)!r} was not written: its writer was never closed",
                RuntimeWarning,
                stacklevel=1,
            )


def payload_of(record: Any) -> bytes:
    """The bytes to write for anything but a dict."""
    if isinstance(record, bytes | bytearray | memoryview):
        return bytes(record)
    if isinstance(record, str):
        return record.encode()
    if hasattr(record, "SerializeToString"):
        return bytes(record.SerializeToString())
    raise TypeError(f"a record must be bytes, an Example or a dict, got {type(record).__name__}")
